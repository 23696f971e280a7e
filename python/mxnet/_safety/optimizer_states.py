"""Read optimizers and their states, which are pickles, without running what the bytes say.

Only data, arrays, optimizers and schedulers are built by a call, and whatever saving the present
optimizer would call too. Other objects of a program's own get their attributes and no more.
"""

import contextlib
import enum
import functools
import io
import os
import pickle
import sys
from collections.abc import Callable
from typing import IO, Any, ClassVar

from ..lr_scheduler import LRScheduler
from ..ndarray import NDArray
from . import class_search

TRUST_VARIABLE = "MXNET_TRUST_OPTIMIZER_STATES"

_NUMPY_BUILDERS = {"multiarray": {"_reconstruct", "scalar"}, "numeric": {"_frombuffer"}}
_PYTHON_2_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_DATA = {
    "_codecs": {"encode"},
    "argparse": {"Namespace"},
    "builtins": {
        *("bool", "bytearray", "bytes", "complex", "dict", "float", "frozenset", "int"),
        *("list", "object", "range", "set", "slice", "str", "tuple"),
    },
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "copyreg": {"_reconstructor"},
    "functools": {"partial"},
    "logging": {"getLogger"},
    "mxnet.context": {"Context"},
    "mxnet.ndarray.sparse": {"_ndarray_cls"},
    "numpy": {"dtype", "float16", "float32", "float64", "ndarray"},
    "types": {"SimpleNamespace"},
    **{
        f"numpy.{core}.{module}": names
        for core in ("core", "_core")
        for module, names in _NUMPY_BUILDERS.items()
    },
}
# Its methods are Python, and so can be replaced one by one.
_Base: Any = vars(pickle)["_Unpickler"]


def _refusal(what: str) -> Exception:
    return pickle.UnpicklingError(
        f"loading this optimizer or its states could run any code: {what}. Give the present "
        f"optimizer the same helpers first, or if you trust the source, set {TRUST_VARIABLE}=1."
    )


def _family(base: type) -> list[type]:
    return [base, *(member for child in base.__subclasses__() for member in _family(child))]


class _Inert:
    """Stands for a program's own function or class, which must not be called."""

    __slots__ = ("is_placed", "real")

    def __init__(self, real: Any) -> None:
        self.real, self.is_placed = real, False


class _Bare:
    """An object that gets its class, and so its methods, once the loading is over."""


class _Calls(_Base):  # type: ignore[misc]
    """Has `permit` see each call before it is made."""

    dispatch: ClassVar[dict[int, Any]] = dict(_Base.dispatch)

    def permit(self, function: Any, arguments: Any) -> Any:
        """Returns what to call in its place, or None."""
        raise NotImplementedError

    def _call(self, stock: Callable[[Any], None], operands: int) -> None:
        function, arguments = self.stack[-operands], self.stack[1 - operands]
        if substitute := self.permit(function, arguments):
            self.stack[-operands:] = [substitute()]
        else:
            stock(self)

    dispatch[pickle.REDUCE[0]] = lambda self: self._call(_Base.load_reduce, 2)
    dispatch[pickle.NEWOBJ[0]] = lambda self: self._call(_Base.load_newobj, 2)
    dispatch[pickle.NEWOBJ_EX[0]] = lambda self: self._call(_Base.load_newobj_ex, 3)

    def _instantiate(self, *_: Any) -> None:
        raise _refusal("it builds an object in Python 2's old style")


class _Survey(_Calls):
    """What loading an optimizer that we trust names and calls."""

    def __init__(self, optimizer: object) -> None:
        self.names: set[tuple[str, str]] = set()
        self.called: list[Any] = []
        # One that cannot be saved, such as with a lambda for a schedule, vouches for nothing.
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            super().__init__(io.BytesIO(pickle.dumps(optimizer)))
            self.load()
        self.names.discard(("builtins", "getattr"))  # it saves bound methods, but reaches anything

    def find_class(self, module: str, name: str) -> Any:
        self.names.add((module, name))
        return super().find_class(module, name)

    def permit(self, function: Any, arguments: Any) -> None:
        self.called.append(function)


class _Restricted(_Calls):
    dispatch: ClassVar[dict[int, Any]] = dict(_Calls.dispatch)

    def __init__(self, file: IO[bytes], optimizer: object) -> None:
        super().__init__(file)
        self._present = functools.cache(lambda: _Survey(optimizer))
        # This module is imported while the optimizers' is.
        self._bases = (sys.modules["mxnet.optimizer"].Optimizer, LRScheduler, NDArray)
        self._builders: list[Any] = []
        self._inert: list[_Inert] = []
        self._bare: list[tuple[_Bare, type]] = []

    def load(self) -> Any:
        try:
            loaded = super().load()
        except (TypeError, AttributeError) as error:
            if not self._inert:
                raise
            raise _refusal(f"it puts {self._inert[-1].real.__name__} to use") from error
        for helper in self._inert:
            if not helper.is_placed:
                raise _refusal(f"it refers to {helper.real.__module__}.{helper.real.__name__}")
        for each, kind in self._bare:
            each.__class__ = kind
        return loaded

    def find_class(self, module: str, name: str) -> Any:
        family = [member for base in self._bases for member in _family(base)]
        if name in _DATA.get(_PYTHON_2_MODULES.get(module, module), ()):
            found = super().find_class(module, name)
            # Called, it would take any bytes for pointers.
            self._builders += [found] * (name != "ndarray")
            return found
        if module not in sys.modules and class_search.declares(module, name, family):
            __import__(module)
        # By its name there, as older releases had these in modules that have become packages.
        found = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        if isinstance(found, type) and issubclass(found, self._bases):
            self._builders.append(found)
            return found
        if (module, name) in self._present().names:
            return super().find_class(module, name)
        homes = {"__main__", *(member.__module__ for member in family)}
        is_own = module in homes and module.partition(".")[0] != "mxnet"
        if not is_own or getattr(found, "__module__", None) != module:
            raise _refusal(f"it refers to {module}.{name}")
        self._inert.append(_Inert(found))
        return self._inert[-1]

    def permit(self, function: Any, arguments: Any) -> Any:
        name = getattr(function, "__name__", "")
        if name == "_reconstructor" and function in self._builders:
            function, base, state = arguments
            if getattr(base, "__module__", None) != "builtins":
                raise _refusal("it calls a constructor through copyreg")
            arguments = state or ()
        if isinstance(function, _Inert):
            return self._own_object(function, arguments)
        if not any(function is each for each in self._builders) and not any(
            function is each for each in self._present().called
        ):
            raise _refusal(f"it calls {name or function}")
        is_array = isinstance(function, type) and issubclass(function, NDArray)
        if (is_array or name == "_ndarray_cls") and arguments[:1] not in ((), (None,)):
            raise _refusal("it makes an array of an address")
        return None

    def _own_object(self, helper: _Inert, arguments: Any) -> Callable[[], Any]:
        kind: Any = helper.real
        helper.is_placed = isinstance(kind, type)
        if helper.is_placed and issubclass(kind, enum.Enum):
            return lambda: kind(*arguments)
        if helper.is_placed and issubclass(kind, tuple):
            return lambda: tuple.__new__(kind, arguments)
        has_hooks = hasattr(kind, "__del__") or hasattr(kind, "__setstate__")
        if (
            not helper.is_placed
            or arguments
            or has_hooks
            or kind.__basicsize__ != _Bare.__basicsize__
        ):
            raise _refusal(f"it calls {kind.__module__}.{kind.__name__}")
        self._bare.append((bare := _Bare(), kind))
        return lambda: bare

    def _load_build(self) -> None:
        """A program's own object may hold its helpers, where MXNet would not call them."""
        target, state = self.stack[-2:]
        if isinstance(target, type | _Inert) or type(target).__name__.endswith("function"):
            raise _refusal("it changes a class or a function")
        kind = next((kind for each, kind in self._bare if each is target), type(target))
        is_own = isinstance(target, (_Bare, *self._bases)) and kind.__module__[:6] != "mxnet."
        for key, value in state.items() if is_own and isinstance(state, dict) else ():
            if isinstance(value, _Inert) and key != "lr_scheduler" and not hasattr(kind, key):
                state[key], value.is_placed = value.real, True
        _Base.load_build(self)

    dispatch[pickle.BUILD[0]] = _load_build


def load(file: IO[bytes], optimizer: object = None) -> Any:
    """`optimizer` is the present one, whose helpers may be among what is loaded."""
    if os.environ.get(TRUST_VARIABLE) == "1":
        return pickle.load(file)
    return _Restricted(file, optimizer).load()


def sendable(optimizer: object) -> bytes:
    """For a parameter server, which could only end where this raises."""
    sent = pickle.dumps(optimizer, 0)
    load(io.BytesIO(sent))
    return sent


def received(sent: bytes) -> Any:
    """An exception would be ignored, and the server would store gradients as weights."""
    try:
        return load(io.BytesIO(sent))
    except Exception as error:
        print(
            f"The parameter server cannot load the optimizer: {error}", file=sys.stderr, flush=True
        )
        os._exit(1)
