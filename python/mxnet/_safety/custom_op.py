"""Carrying a custom operator's exception across the engine, which only learns that it failed."""

import traceback
from collections import deque
from typing import NoReturn

# Not per thread: operators run on the engine's threads, and fail on the caller's.
_last_failure: deque[str] = deque(maxlen=1)


def record_failure() -> str:
    """Remember the exception being handled, and return its traceback."""
    text = traceback.format_exc()
    _last_failure.append(text)
    return text


def with_cause(error: Exception) -> Exception:
    """Add the operator's own traceback to an engine error that it caused."""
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
