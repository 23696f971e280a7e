"""The operators that need a row."""

import ctypes
from pathlib import Path

import mxnet as mx
from mxnet.base import _LIB, check_call

TABLE = Path(__file__).parents[1]


def name_of(handle):
    """An alias gives the name of the operator that it stands for."""
    name = ctypes.c_char_p()
    check_call(_LIB.MXSymbolGetAtomicSymbolName(ctypes.c_void_p(handle), ctypes.byref(name)))
    return name.value.decode()


def registered():
    names = set()
    for alias in mx.operator.get_all_registered_operators():
        handle = ctypes.c_void_p()
        check_call(_LIB.NNGetOpHandle(alias.encode(), ctypes.byref(handle)))
        names.add(name_of(handle.value))
    return {name for name in names if "backward" not in name}


def listed_in(paths):
    lines = [line for path in paths for line in path.read_text().splitlines()]
    return {name for line in lines for name in line.partition("#")[0].split()}


def needing_rows():
    return registered() - listed_in(TABLE.glob("exempt/*.txt"))
