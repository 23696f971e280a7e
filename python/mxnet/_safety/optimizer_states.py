"""Reading saved optimizer states, which are pickles, without running what the file says."""

import contextlib
import functools
import io
import os
import pickle
import sys
from typing import IO, Any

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


def _family(base: type) -> list[type]:
    return [base, *(member for child in base.__subclasses__() for member in _family(child))]


def _names_in(optimizer: object) -> set[tuple[str, str]]:
    """List the classes and functions that saving this optimizer would name."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            names.add((module, name))
            return super().find_class(module, name)

    # One that cannot be saved, such as with a lambda for a schedule, vouches for nothing.
    with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
        Recorder(io.BytesIO(pickle.dumps(optimizer))).load()
    return names - {("builtins", "getattr")}  # it saves bound methods, but reaches anything


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], bases: tuple[type, ...], optimizer: object) -> None:
        super().__init__(file)
        self._names_in_use = functools.cache(lambda: _names_in(optimizer))
        self._classes = [member for base in bases for member in _family(base)]
        # A program's optimizer may hold helpers, such as a schedule function, defined beside it.
        modules = {"__main__", *(member.__module__ for member in self._classes)}
        self._own_modules = {name for name in modules if name.partition(".")[0] != "mxnet"}

    def find_class(self, module: str, name: str) -> Any:
        if name in _DATA.get(_PYTHON_2_MODULES.get(module, module), ()):
            return super().find_class(module, name)
        # Older releases had these classes in modules that have since become packages.
        if module.startswith("mxnet.") and module in sys.modules:
            found = vars(sys.modules[module]).get(name)
            if any(found is member for member in self._classes):
                return found
        for member in self._classes:
            if (member.__module__, member.__qualname__) == (module, name):
                return super().find_class(module, name)
        if module in self._own_modules:
            helper = getattr(sys.modules.get(module), name, None)
            if getattr(helper, "__module__", None) == module:
                return helper
        if (module, name) in self._names_in_use():
            return super().find_class(module, name)
        raise pickle.UnpicklingError(
            f"these optimizer states refer to {module}.{name}, so loading them could run any "
            f"code. If you trust the file, set {TRUST_VARIABLE}=1."
        )


def load(file: IO[bytes], bases: tuple[type, ...], optimizer: object) -> Any:
    """Unpickle plain data, imported subclasses of `bases`, and the kinds that `optimizer` holds."""
    if os.environ.get(TRUST_VARIABLE) == "1":
        return pickle.load(file)
    return _Unpickler(file, bases, optimizer).load()
