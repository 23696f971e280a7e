"""A failed result raises each time that it is read or used, where the engine would raise once."""

import functools
import os
from collections.abc import Iterable
from typing import Any

from .._conda import engine

_last_error: list[tuple[type[Exception], str]] = []


@functools.cache
def _test() -> Any:
    """None on Linux, whose extension makes errors last, and for an engine that queues nothing."""
    if os.environ.get("MXNET_ENGINE_TYPE") == "NaiveEngine" or not engine.operators():
        return None
    return getattr(engine.extension(), "mxnet_extension_has_failed", None)


def noted(error: Exception) -> Exception:
    if _test():
        _last_error[:] = [(type(error), str(error))]
    return error


def _stays_failed(array: Any) -> bool:
    """An operator that overwrites it may still be queued."""
    from ..base import _LIB, check_call

    check_call(_LIB.MXNDArrayWaitToRead(array.handle))
    return bool(_test()(array.handle))


def require_values(arrays: Iterable[Any]) -> None:
    if _last_error and any(_test()(array.handle) and _stays_failed(array) for array in arrays):
        kind, message = _last_error[0]
        raise kind(f"An array is the result of an operator that failed. The last error: {message}")
