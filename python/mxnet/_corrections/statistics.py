"""A bound or static graph moves BatchNorm's statistics, and the engine takes that for a read."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

from ..base import _LIB, check_call

_CPU = (ctypes.c_int * 2)(1, 0)


def places_in(graph: Any, flags: Sequence[tuple[str, Any]]) -> list[int]:
    """Give the inputs of a CachedOp that it may write unseen."""
    if str(dict(flags).get("static_alloc")).lower() not in ("true", "1"):
        return []
    names = set(graph.list_auxiliary_states())
    return [place for place, name in enumerate(graph.list_inputs()) if name in names]


def after_call(inputs: Sequence[Any], places: Sequence[int]) -> None:
    is_training = ctypes.c_bool()
    check_call(_LIB.MXAutogradIsTraining(ctypes.byref(is_training)))
    if is_training:
        declare_written(inputs[place] for place in places)


def declare_written(arrays: Iterable[Any]) -> None:
    """Make later reads wait for the pass that was just queued, by a write that does nothing."""
    nothing = _LIB.MXGetLastError
    for array in arrays:
        written = ctypes.byref(array.handle)
        check_call(
            _LIB.MXEnginePushSyncND(nothing, None, None, _CPU, None, 0, written, 1, None, 0, b"")
        )
