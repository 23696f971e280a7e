"""Python's part in freeing what the engine has finished with.

The engine calls a deleter on whichever thread used the thing last, and `fork` holds the GIL while
it waits for those threads. So a deleter must not need the GIL: it only sets a mark, and Python does
the rest when it next looks.
"""

import ctypes
import functools
import gc
import sys
from collections import deque
from collections.abc import Callable

_CHECKS_AT_A_TIME = 16  # any number of things can stay open

_watched: deque[tuple[ctypes.c_int64, Callable[[], object]]] = deque()


def finish(count: int | None = None) -> None:
    """Look at that many marks, or at all."""
    for _ in range(min(count or len(_watched), len(_watched))):
        try:
            mark, ending = _watched.popleft()
        except IndexError:  # another thread took it
            return
        if mark.value:
            ending()
        else:
            _watched.append((mark, ending))


def _before_collection(phase: str, details: dict[str, int]) -> None:
    if _watched and phase == "start":
        finish(None if details["generation"] == 2 else _CHECKS_AT_A_TIME)


@functools.cache
def deleter() -> int | None:
    """C's `time` needs no GIL, and writes a nonzero word where its argument points."""
    gc.callbacks.append(_before_collection)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_watched))  # the engine outlives this module
    library = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
    return ctypes.cast(library.time, ctypes.c_void_p).value


def watch(mark: ctypes.c_int64, ending: Callable[[], object]) -> None:
    """Call `ending` some time after `deleter` has been given the mark's address."""
    _watched.appendleft((mark, ending))
    finish(_CHECKS_AT_A_TIME)
