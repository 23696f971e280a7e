"""Memory that another library lends to the engine through DLPack. Its deleter takes the GIL."""

import ctypes
import weakref
from functools import partial
from typing import Any

from ..base import _LIB
from . import endings

_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int * 2),
        ("ndim", ctypes.c_int),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
    )


# The engine's copy of each tensor, and the lender's own, by the copy's address.
_open: dict[int, tuple[ManagedTensor, ManagedTensor]] = {}
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_open))  # the engine outlives this module


def _give_back(loan: int) -> None:
    _, lent = _open.pop(loan)
    if lent.deleter:
        _Deleter(lent.deleter)(ctypes.addressof(lent))


def borrow(tensor: Any, transient: bool, handle: ctypes.c_void_p) -> int:
    """Serve as MXNDArrayFromDLPackEx: make `handle` an array on the memory of `tensor`."""
    lent = ctypes.cast(tensor, ctypes.POINTER(ManagedTensor)).contents
    if transient:
        lent = ManagedTensor.from_buffer_copy(lent)
    ours = ManagedTensor.from_buffer_copy(lent)
    ours.data, ours.byte_offset = (ours.data or 0) + ours.byte_offset, 0  # the engine ignores it
    ours.deleter = endings.deleter()
    status: int = _LIB.MXNDArrayFromDLPackEx(ctypes.byref(ours), False, ctypes.byref(handle))
    if status == 0:
        ours.data = None  # the engine has read all but the deleter, so this serves as the mark
        _open[loan := ctypes.addressof(ours)] = ours, lent
        # A view or a pending operator may hold it for longer than this handle does.
        mark = ctypes.c_int64.from_buffer(ours)
        ending = weakref.finalize(handle, endings.watch, mark, partial(_give_back, loan))
        ending.atexit = False  # type: ignore[misc]
    return status
