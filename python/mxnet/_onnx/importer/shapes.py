"""Operators that make, rearrange or select elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import UnsupportedError
from .engine import sym
from .registry import Node, converts
from .sizes import (
    FIX_SHAPES,
    Size,
    Unknown,
    difference,
    floor_divide,
    product,
    quotient,
    ruler,
    zeros,
)
from .tensors import Tensor, reshaped, stored

_FAR = 2**31 - 1  # Exporters write "to the end" as this, or more.


@converts("Reshape")
def reshape(n: Node) -> Any:
    target: list[Size] = n[1].sizes() if n.optional(1) else n.get("shape")
    if n.get("allowzero") and 0 in target:
        raise UnsupportedError("MXNet's tensors cannot be empty")
    if n[0].known_shape is None:
        return reshaped(n.x, n.get("shape", index=1))
    old = n[0].shape
    new = [old[axis] if size == 0 else size for axis, size in enumerate(target)]
    if -1 in new:
        rest = quotient(product(old), product([size for size in new if size != -1]))
        new[new.index(-1)] = rest or -1
    n.shape = new
    codes = [
        size if isinstance(size, int) else 0 if old[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(target)
    ]
    if codes.count(-1) > 1:
        codes = [
            c if c != -1 or isinstance(s, Unknown) else s for c, s in zip(codes, new, strict=True)
        ]
    if codes.count(-1) <= 1:
        return reshaped(n.x, codes)
    if -1 in new:
        raise UnsupportedError(f"too many of its sizes are dynamic: {FIX_SHAPES}")
    return sym.reshape_like(n.x, zeros(new))


@converts("Flatten")
def flatten(n: Node) -> Any:
    axis = n.axis(1)
    n.shape = [product(n[0].shape[:axis]), product(n[0].shape[axis:])]
    x = n.x if axis else sym.expand_dims(n.x, axis=0)
    for _ in range(axis - 1):
        x = reshaped(x, [-3, -2])
    return reshaped(x, [0, -1])


@converts("Squeeze")
def squeeze(n: Node) -> Any:
    axes = n.get("axes", index=1) or [a for a in range(n[0].rank) if n[0].size(a) == 1]
    return sym.squeeze(n.x, axis=axes) if axes else n.x


@converts("Unsqueeze")
def unsqueeze(n: Node) -> Any:
    axes = np.ravel(n.get("axes", index=1)).tolist()
    if n[0].rank == 0:
        return reshaped(n.x, [1] * len(axes))
    x = n.x
    for axis in sorted(axis % (n[0].rank + len(axes)) for axis in axes):
        x = sym.expand_dims(x, axis=axis)
    return x


@converts("Transpose")
def transpose(n: Node) -> Any:
    return sym.transpose(n.x, axes=n.get("perm", []))


@converts("Concat")
def concat(n: Node) -> Any:
    return sym.concat(*(t.symbol for t in n.given if 0 not in (t.known_shape or ())), dim=n.axis(1))


def _split_unevenly(n: Node, axis: int, size: Unknown, count: int) -> list[Any]:
    """Lengths are rounded up, and the last part takes what is left."""
    usual = floor_divide(size + (count - 1), count)
    lengths = [usual] * (count - 1) + [difference(size, usual * (count - 1))]
    return [
        sym.take(n.x, sym.broadcast_add(_count(length), _number(n, usual) * index), axis=axis)
        for index, length in enumerate(lengths)
    ]


@converts("Split")
def split(n: Node) -> Any:
    axis, count, lengths = n.axis(0), len(n.outputs), n.get("split", index=1)
    size = n[0].shape[axis]
    if n.get("num_outputs", 1) > 1 and isinstance(size, Unknown):
        return _split_unevenly(n, axis, size, count)
    if not lengths and (isinstance(size, Unknown) or size % count == 0):
        return list(sym.split(n.x, num_outputs=count, axis=axis))
    lengths = lengths or [-(-n[0].size(axis) // count)] * count
    starts = [sum(lengths[:index]) for index in range(count)]
    if 0 in lengths or (isinstance(size, int) and starts[-1] >= size):
        raise UnsupportedError("MXNet's tensors cannot be empty")
    return [
        sym.slice_axis(n.x, axis=axis, begin=begin, end=end)
        for begin, end in zip(starts, [*starts[1:], None], strict=True)
    ]


def _first(x: Any, axis: int, count: Unknown) -> Any:
    return sym.slice_like(x, reshaped(ruler(count), [1] * axis + [-1]), axes=[axis])


@converts("Slice")
def slice_axes(n: Node) -> Any:
    starts, ends = (
        n[i].sizes() if n.opset >= 10 else n.get(k) for i, k in ((1, "starts"), (2, "ends"))
    )
    axes, steps = n.get("axes", range(len(starts)), 3), n.get("steps", [1] * len(starts), 4)
    x, shape = n.x, list(n[0].shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        axis %= len(shape)
        size = shape[axis]
        if isinstance(start, Unknown) or (isinstance(end, Unknown) and (start, step) != (0, 1)):
            raise UnsupportedError(f"its bounds are dynamic: {FIX_SHAPES}")
        if isinstance(end, Unknown):
            x, shape[axis] = _first(x, axis, end), end
            continue
        if isinstance(size, int):
            taken = range(size)[start:end:step]
            if not taken:
                raise UnsupportedError("MXNet's tensors cannot be empty")
            start, end, shape[axis] = (
                taken.start,
                taken.stop if taken.stop >= 0 else None,
                len(taken),
            )
        else:
            if step > 0 and end <= start and (start < 0) == (end < 0):
                raise UnsupportedError("MXNet's tensors cannot be empty")
            start, end = (None if abs(bound) >= _FAR else bound for bound in (start, end))
            whole = end is None and (start, step) in ((0, 1), (-1, -1))
            shape[axis] = size if whole else -1
            if start is not None and start < -1:
                # oneDNN does not clamp a start that lies before the axis, but it skips integers.
                places = sym.slice(_count(size), begin=[start], end=[end], step=[step])
                x = sym.take(x, places, axis=axis)
                continue
        before = [None] * axis
        x = sym.slice(x, begin=[*before, start], end=[*before, end], step=[*before, step])
    n.shape = shape
    return x


def _number(n: Node, size: Size) -> Any:
    return Tensor(n.parameters, n.name, np.dtype(np.int64), (), np.array(size)).symbol


def _wrapped(n: Node, indices: Any, axis: int) -> Any:
    """int64 indices with the negative ones counted from the end."""
    return sym.broadcast_mod(sym.cast(indices, dtype="int64"), _number(n, n[0].shape[axis]))


@converts("Gather")
def gather(n: Node) -> Any:
    axis = n.axis(0)
    result = sym.take(n.x, n[1].symbol, axis=axis, mode="wrap")
    return sym.squeeze(result, axis=axis) if n[1].rank == 0 and n[0].rank > 1 else result


@converts("GatherElements")
def gather_elements(n: Node) -> Any:
    axis, rank, own = n.axis(0), n[1].rank, sym.cast(n[1].symbol, dtype="int64")
    grids = [
        _wrapped(n, own, axis)
        if other == axis
        else sym.broadcast_like(reshaped(_count(n[1].shape[other]), _along(other, rank)), own)
        for other in range(rank)
    ]
    return sym.gather_nd(n.x, sym.stack(*grids))


@converts("GatherND")
def gather_nd(n: Node) -> Any:
    n.only("batch_dims", 0)
    columns = sym.split(n[1].symbol, num_outputs=n[1].size(-1), axis=-1)
    rows = [_wrapped(n, column, axis) for axis, column in enumerate(columns)]
    return sym.gather_nd(n.x, sym.squeeze(sym.stack(*rows), axis=-1))


def _along(axis: int, rank: int) -> list[int]:
    return [-1 if other == axis else 1 for other in range(rank)]


def _count(size: Size) -> Any:
    line = sym.cast(ruler(size), dtype="float64")
    return sym.cast(sym.contrib.arange_like(line), dtype="int64")


def _filled(n: Node, shape: Sequence[Size], fill: Any, dtype: Any) -> Any:
    return sym.broadcast_add(sym.cast(zeros(shape), dtype=stored(dtype)), n.constant(fill, dtype))


@converts("ConstantOfShape")
def constant_of_shape(n: Node) -> Any:
    from onnx import numpy_helper

    fill = numpy_helper.to_array(n.get("value")) if n.get("value") else np.zeros(1, np.float32)
    n.shape = n[0].sizes()
    return _filled(n, n.shape, fill, fill.dtype)


@converts("Expand")
def expand(n: Node) -> Any:
    wanted, rank = n[1].sizes(), max(n[0].rank, n[1].size(0))
    old = [*[1] * (rank - n[0].rank), *n[0].shape]
    new = [*[1] * (rank - len(wanted)), *wanted]
    n.shape = [a if b in (1, a) else b if a == 1 else -1 for a, b in zip(old, new, strict=True)]
    return sym.broadcast_add(n.x, sym.cast(zeros(wanted), dtype=stored(n[0].dtype)))


@converts("Tile")
def tile(n: Node) -> Any:
    x, repeats = n.x, n[1].sizes()
    for axis, count in enumerate(repeats):
        if count != 1:  # MXNet's own `tile` fails when many axes repeat.
            copies = sym.cast(
                zeros([count] + [1] * (len(repeats) - axis)), dtype=stored(n[0].dtype)
            )
            x = sym.broadcast_add(sym.expand_dims(x, axis=axis), copies)
            x = reshaped(x, [0] * axis + [-3, -2])
    n.shape = [size * count for size, count in zip(n[0].shape, repeats, strict=True)]
    return x


@converts("Range")
def arange(n: Node) -> Any:
    (start,), (limit,), (step,) = (tensor.sizes() for tensor in n.given)
    if not isinstance(start, int) or step != 1:
        raise UnsupportedError(f"only its end may be dynamic, with a step of 1: {FIX_SHAPES}")
    n.shape = [limit + -start]
    return sym.broadcast_add(_count(n.shape[0]), n.constant(start))


@converts("Trilu")
def triangle(n: Node) -> Any:
    rows, columns = (_count(size) for size in n[0].shape[-2:])
    offsets = sym.broadcast_sub(reshaped(columns, [1, -1]), reshaped(rows, [-1, 1]))
    diagonal = int(np.ravel(n.get("k", 0, 1))[0])
    keep = offsets >= diagonal if n.get("upper", 1) else offsets <= diagonal
    blank = sym.zeros_like(n.x)
    return sym.where(sym.broadcast_add(sym.cast(keep, dtype=stored(n[0].dtype)), blank), n.x, blank)
