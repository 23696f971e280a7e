"""Memory that another library lends to the engine through DLPack.

The engine gives it back on whichever thread used it last, and a lender's deleter takes the GIL.
`fork` holds the GIL while it waits for those threads. So the engine only marks a loan as over, and
Python calls the lender's deleter.
"""

import ctypes
import functools
import gc
import sys
import weakref
from collections import deque
from typing import Any

from ..base import _LIB

_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_CHECKS_AT_A_TIME = 16  # views can keep any number of loans open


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
# Those whose first handle is gone, but which a view or a pending operator may still hold.
_ending: deque[int] = deque()


def _give_back(count: int) -> None:
    for _ in range(min(count, len(_ending))):
        try:
            loan = _ending.popleft()
        except IndexError:  # another thread took it
            return
        if not _open[loan][0].data:
            _ending.append(loan)
            continue
        _, lent = _open.pop(loan)
        if lent.deleter:
            _Deleter(lent.deleter)(ctypes.addressof(lent))


def _handle_freed(loan: int) -> None:
    _ending.appendleft(loan)
    _give_back(_CHECKS_AT_A_TIME)


def _after_collection(phase: str, details: dict[str, int]) -> None:
    if _ending and phase == "stop":
        _give_back(len(_ending) if details["generation"] == 2 else _CHECKS_AT_A_TIME)


@functools.cache
def _marking_deleter() -> int | None:
    """C's `time` needs no GIL, and writes a nonzero word where its argument points: to `data`."""
    gc.callbacks.append(_after_collection)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_open))  # the engine outlives this module
    library = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
    return ctypes.cast(library.time, ctypes.c_void_p).value


def borrow(tensor: Any, transient: bool, handle: ctypes.c_void_p) -> int:
    """Serve as MXNDArrayFromDLPackEx: make `handle` an array on the memory of `tensor`."""
    lent = ctypes.cast(tensor, ctypes.POINTER(ManagedTensor)).contents
    if transient:
        lent = ManagedTensor.from_buffer_copy(lent)
    ours = ManagedTensor.from_buffer_copy(lent)
    ours.data, ours.byte_offset = (ours.data or 0) + ours.byte_offset, 0  # the engine ignores it
    ours.deleter = _marking_deleter()
    status: int = _LIB.MXNDArrayFromDLPackEx(ctypes.byref(ours), False, ctypes.byref(handle))
    if status == 0:
        ours.data = None  # the engine has read all but the deleter
        _open[ctypes.addressof(ours)] = ours, lent
        ending = weakref.finalize(handle, _handle_freed, ctypes.addressof(ours))
        ending.atexit = False  # type: ignore[misc]
    return status
