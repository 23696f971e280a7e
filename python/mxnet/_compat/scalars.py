"""NumPy scalars as NumPy 1 treated them: printed bare, and summed in 64 bits."""

from collections.abc import Callable
from typing import Any

import numpy as np

_WIDER: dict[type, type] = {
    **dict.fromkeys((np.float16, np.float32), np.float64),
    **dict.fromkeys((np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32), np.int64),
}


class _Bare(str):
    """Text that a container prints without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _with_bare_scalars(value: object) -> object:
    if isinstance(value, (np.str_, np.bytes_)):
        return value.item()
    if isinstance(value, np.generic):
        return _Bare(value)
    if isinstance(value, tuple):
        return tuple(map(_with_bare_scalars, value))
    if isinstance(value, list):
        return list(map(_with_bare_scalars, value))
    if isinstance(value, dict):
        return {_with_bare_scalars(key): _with_bare_scalars(item) for key, item in value.items()}
    if isinstance(value, set):
        return set(map(_with_bare_scalars, value))
    if isinstance(value, slice):
        return slice(*map(_with_bare_scalars, (value.start, value.stop, value.step)))
    return value


def to_text(value: object) -> str:
    """Like `str`, but give `(2, 3)` where NumPy 2 gives `(np.int64(2), np.int64(3))`."""
    text = str(value)
    return str(_with_bare_scalars(value)) if "np." in text else text


def to_json(value: Any) -> Any:
    """Serve as `default` for `json.dumps`: convert NumPy scalars, and arrays of either library."""
    if isinstance(value, (np.generic, np.ndarray)) or hasattr(value, "asnumpy"):
        return np.asarray(value).tolist()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def to_python(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own, and leave anything else alone."""
    return value.item() if isinstance(value, np.generic) else value


def widen(value: Any) -> Any:
    """Turn a narrow NumPy number into a 64-bit one, and leave anything else alone."""
    wider = _WIDER.get(value.dtype.type) if isinstance(value, np.generic) else None
    return value if wider is None else wider(value)


def _promoting_method(narrow: type, name: str) -> Callable[..., Any]:
    inherited = getattr(narrow, name)

    def method(self: Any, *others: Any) -> Any:
        if others and type(others[0]) in (int, float):
            wider = _WIDER[narrow] if type(others[0]) is int else np.float64
            return getattr(wider(self), name)(*others)
        return promoting(inherited(self, *others))

    return method


_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_METHODS = [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")]
_PROMOTING = {
    narrow: type(
        narrow.__name__,
        (narrow,),
        {name: _promoting_method(narrow, name) for name in (*_METHODS, "__neg__", "__abs__")},
    )
    for narrow in (_WIDER if int(np.__version__.partition(".")[0]) >= 2 else ())
}


def promoting(value: Any) -> Any:
    """The same scalar, but with a Python number it gives 64 bits, as all did under NumPy 1."""
    subclass = _PROMOTING.get(type(value))
    return value if subclass is None else subclass(value)


class WideAttributes:
    """Keeps running totals in 64 bits, those of users' subclasses too.

    `self.total += np.float16(1)` on a Python number gave a float64 under NumPy 1. Under NumPy 2
    it gives a float16, which stops counting at 2048.
    """

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, widen(value))
