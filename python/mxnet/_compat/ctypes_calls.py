"""The calls that are made for every array, through ctypes, with few objects made for each."""

import functools
from collections.abc import Sequence
from ctypes import POINTER, addressof, byref, c_char_p, c_int, c_int64, c_void_p, cast
from typing import Any

from .. import _global_var  # type: ignore[attr-defined]
from .._conda.gpu import require_code
from .._safety.failed_results import require_values
from .._safety.handles import FREED, OwnHandle, release
from ..base import _LIB, c_handle_array, check_call
from .scalars import to_text

# The compiled module takes these from here too.
__all__ = ["FREED", "OwnHandle", "check_call", "require_code", "to_text"]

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


def address_of_function(name: str) -> int | None:
    return cast(_LIB[name], c_void_p).value


def wrap(handle: c_void_p, storage: int, is_numpy: bool) -> Any:
    make = _global_var._np_ndarray_cls if is_numpy else _global_var._ndarray_cls
    return make(handle, True, storage)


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
    require_values(arrays)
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
        if count.value == 1 and not gives_list:
            out = wrap(OwnHandle(outputs[0]), storage[0], is_numpy)
        else:
            made = zip(outputs[: count.value], storage[: count.value], strict=True)
            out = [wrap(OwnHandle(output), kind, is_numpy) for output, kind in made]
    _idle_frames.append(frame)
    return out


def free(array: Any) -> None:
    check_call(release(array, _LIB.MXNDArrayFree))


def wait(array: Any) -> None:
    check_call(_LIB.MXNDArrayWaitToRead(array.handle))
    require_values([array])


@functools.cache
def _shape_reader() -> tuple[Any, Any]:
    from ..ndarray.ndarray import _int64_enabled

    if _int64_enabled():
        return _LIB.MXNDArrayGetShapeEx64, POINTER(c_int64)
    return _LIB.MXNDArrayGetShapeEx, POINTER(c_int)


def shape(array: Any) -> tuple[int, ...] | None:
    read, pointer = _shape_reader()
    ndim, lengths = c_int(), pointer()
    check_call(read(array.handle, byref(ndim), byref(lengths)))
    return None if ndim.value < 0 else tuple(lengths[: ndim.value])


def type_code(array: Any) -> int:
    code = c_int()
    check_call(_LIB.MXNDArrayGetDType(array.handle, byref(code)))
    return code.value


def device(array: Any) -> tuple[int, int]:
    kind, number = c_int(), c_int()
    check_call(_LIB.MXNDArrayGetContext(array.handle, byref(kind), byref(number)))
    return kind.value, number.value
