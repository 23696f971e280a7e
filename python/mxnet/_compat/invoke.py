"""The calls that are made for every array: compiled where the engine comes with them."""

import functools
import importlib.util
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from typing import Any

from .._conda import engine
from . import ctypes_calls


def _compiled() -> Any:
    file = os.path.join(os.path.dirname(engine.path()), "libmxnet-python.so")
    # It needs CPython's stable ABI, which free-threaded builds lack.
    if not os.path.isfile(file) or sys.implementation.name != "cpython" or "t" in sys.abiflags:
        return None
    loader = ExtensionFileLoader("mxnet_calls", file)
    module = importlib.util.module_from_spec(ModuleSpec(loader.name, loader, origin=file))
    module.attach(ctypes_calls)
    return module


calls = _compiled() or ctypes_calls
invoke = calls.invoke


@functools.cache
def numpy_array_class() -> Any:
    """Give `mx.np.ndarray`. An import statement in an operator's function costs microseconds."""
    from ..numpy import ndarray

    return ndarray
