"""Operators written in Python, which the engine calls and frees on its own threads."""

import ctypes
import os
import sys
import traceback
from collections import deque
from collections.abc import Callable
from typing import NoReturn

from . import endings

# Not per thread: operators run on the engine's threads, and fail on the caller's.
_last_failure: deque[str] = deque(maxlen=1)
# The addresses of the marks of the operators that the engine holds.
_held: set[int] = set()


def context_for_deleter(delete: Callable[[None], object]) -> int:
    """What the engine must pass to `endings.deleter`, so that `delete` is called."""
    mark = ctypes.c_int64()
    _held.add(address := ctypes.addressof(mark))

    def ending() -> None:
        _held.remove(address)
        delete(None)

    endings.watch(mark, ending)
    return address


def let_finish() -> None:
    """Call this before the engine stops, or it waits for these operators for ever.

    `fork` holds the GIL that they need, and at exit the engine skips the step that completes them.
    """
    # A parameter server exits inside `import mxnet`, so an import here would start it again.
    operator = sys.modules.get("mxnet.operator")
    if _held:
        endings.finish()
    # Otherwise keep the GIL, or busy threads could prolong the wait without end.
    if _held or (operator and operator.PythonOp._ref_holder):
        sys.modules["mxnet.ndarray"].waitall()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=let_finish)


def record_failure() -> str:
    """Remember the exception being handled, and return its traceback."""
    text = traceback.format_exc()
    _last_failure.append(text)
    return text


def with_cause(error: Exception) -> Exception:
    """Add the operator's own traceback to the error of the engine, which only saw it fail."""
    if _last_failure and "custom.cc" in str(error):
        error.args = (f"{error}\nThe custom operator failed:\n{_last_failure.pop()}",)
    return error


class Unconstructed:
    """Stands in for a `CustomOpProp` whose constructor raised.

    The engine crashes unless it gets an object, but copes when that object's first method fails.
    """

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def list_arguments(self) -> NoReturn:
        raise self._error
