"""Running Gluon code that is written with `mx.nd`'s operators on `mx.np`'s arrays and symbols."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ..base import MXNetError
from ..ndarray import NDArray
from ..ndarray import load as load_arrays
from ..numpy import ndarray
from ..symbol import Symbol
from ..symbol.numpy import _Symbol
from ..util import is_np_array, is_np_shape, np_array, np_shape

Function = Callable[..., Any]


class _Thread(threading.local):
    translating = False


thread = _Thread()


@contextlib.contextmanager
def _translating(active: bool) -> Iterator[None]:
    before, thread.translating = thread.translating, active
    try:
        with np_array(not active):
            yield
    finally:
        thread.translating = before


def _converted(value: Any, method: str) -> Any:
    if isinstance(value, (NDArray, Symbol)):
        return getattr(value, method)()
    if type(value) in (list, tuple):
        return type(value)(_converted(item, method) for item in value)
    if type(value) is dict:
        return {name: _converted(item, method) for name, item in value.items()}
    return value


def _has_numpy(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_has_numpy, value))
    return isinstance(value, (ndarray, _Symbol))


def in_current_kind(value: Any) -> Any:
    """Turn arrays and symbols into `mx.np`'s if those are in use. They share their memory."""
    return _converted(value, "as_np_ndarray") if is_np_array() else value


def call_legacy(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that takes only legacy arrays and symbols, with either kind."""
    if not is_np_array() or not _has_numpy((*args, *kwargs.values())):
        return function(*args, **kwargs)
    args, kwargs = _converted((args, kwargs), "as_nd_ndarray")
    with _translating(True):
        result = function(*args, **kwargs)
    return in_current_kind(result)


def legacy(method: Function) -> Function:
    """Decorate a function or method that uses legacy operators."""

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        return call_legacy(method, *args, **kwargs)

    return call


def call_child(block: Function, args: tuple[Any, ...]) -> Any:
    """Call a block from a legacy method. It gets the kind of arrays that its parent was given."""
    with _translating(False):
        result = block(*in_current_kind(args))
    return _converted(result, "as_nd_ndarray")


def load(filename: str) -> Any:
    """Load arrays. With NumPy's shapes, also those saved without, as `load_parameters` does."""
    try:
        return load_arrays(filename)
    except MXNetError as error:
        if not is_np_array() or "is_np_shape" not in str(error):
            raise
    with np_array(False), np_shape(False):
        return load_arrays(filename)


def unknown_length() -> int:
    """Give the length of an axis that a symbol leaves to inference."""
    return -1 if is_np_shape() else 0
