"""Calling an operator through ctypes, with as few objects as possible made for each call."""

import functools
from collections.abc import Sequence
from ctypes import POINTER, addressof, byref, c_char_p, c_int, c_void_p
from typing import Any

from .. import _global_var  # type: ignore[attr-defined]
from .._conda.gpu import require_code
from .._safety.handles import OwnHandle
from ..base import _LIB, c_handle_array, check_call
from .scalars import to_text

_FEW = 8
# A call takes its ctypes objects from here, so that threads and nested calls never share them.
_idle_frames: list[tuple[Any, ...]] = []
_invoke = _LIB.MXImperativeInvokeEx
_operator = functools.cache(c_void_p)


@functools.lru_cache(maxsize=4096)
def _strings(*texts: str) -> Any:
    return (c_char_p * len(texts))(*[text.encode() for text in texts])


def _new_frame() -> tuple[Any, ...]:
    count, outputs, storage = c_int(), POINTER(c_void_p)(), POINTER(c_int)()
    address = c_void_p.from_buffer(outputs)
    references = map(byref, (count, outputs, storage))
    return (c_void_p * _FEW)(), count, address, outputs, storage, *references


@functools.cache
def numpy_array_class() -> Any:
    """Give `mx.np.ndarray`. An import statement in an operator's function costs microseconds."""
    from ..numpy import ndarray

    return ndarray


def invoke(
    operator: int,
    arrays: Sequence[Any],
    keys: list[str],
    values: list[Any],
    out: Any,
    is_numpy: bool,
    gives_list: bool,
) -> Any:
    """Serve as `_imperative_invoke`."""
    names = texts = None
    if keys:
        if "ctx" in keys:
            require_code(values[keys.index("ctx")])
        names, texts = _strings(*keys), _strings(*map(to_text, values))
    try:
        frame = _idle_frames.pop()
    except IndexError:
        frame = _new_frame()
    inputs, count, address, outputs, storage, to_count, to_outputs, to_storage = frame
    if len(arrays) > _FEW:
        inputs = c_handle_array(arrays)
    else:
        for position, array in enumerate(arrays):
            inputs[position] = array.handle
    if out is None:
        count.value, address.value = 0, None
    else:
        targets = c_handle_array((out,) if hasattr(out, "handle") else out)
        count.value, address.value = len(targets), addressof(targets)
    if status := _invoke(
        _operator(operator),
        len(arrays),
        inputs,
        to_count,
        to_outputs,
        len(keys),
        names,
        texts,
        to_storage,
    ):
        check_call(status)
    if out is None:
        wrap = _global_var._np_ndarray_cls if is_numpy else _global_var._ndarray_cls
        if count.value == 1 and not gives_list:
            out = wrap(OwnHandle(outputs[0]), True, storage[0])
        else:
            out = []
            for position in range(count.value):
                out.append(wrap(OwnHandle(outputs[position]), True, storage[position]))
    _idle_frames.append(frame)
    return out
