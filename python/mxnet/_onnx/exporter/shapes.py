"""Operators that make, rearrange or select elements."""

import math
from collections.abc import Sequence

import numpy as np

from .. import UnsupportedError
from .builder import END, Builder, Size, Value, computable
from .registry import Node, converts


def product(sizes: Sequence[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


@converts("Reshape")
def reshape(g: Builder, n: Node) -> Value:
    codes = n.integers("shape")
    if not codes:
        raise UnsupportedError("target_shape is not supported: give shape")
    step = -1 if n.flag("reverse") else 1
    if step == 1 and min(codes) >= -1:
        return g.reshape(n.x, codes)
    old, pending = g.shape(n.x)[::step], iter(codes[::step])
    new: list[Size] = []
    for code in pending:
        used = {-2: len(old), -3: 2}.get(code, 1)
        taken, old = old[:used], old[used:]
        if code in (0, -2):
            new += taken
        elif code == -3:
            new.append(product(taken))
        elif code == -4:
            a, b = next(pending), next(pending)
            new += [taken[0] // b if a == -1 else a, taken[0] // a if b == -1 else b]
        else:
            new.append(code)
    return g.reshape(n.x, new[::step])


@converts("reshape_like")
def reshape_like(g: Builder, n: Node) -> Value:
    own, other = g.shape(n.x), g.shape(n.inputs[1])
    taken = other[n.integer("rhs_begin") : n.integer("rhs_end", len(other))]
    own[n.integer("lhs_begin") : n.integer("lhs_end", len(own))] = taken
    return g.reshape(n.x, own)


@converts("Flatten")
def flatten(g: Builder, n: Node) -> Value:
    return g.op("Flatten", n.x)


@converts("expand_dims")
def expand_dims(g: Builder, n: Node) -> Value:
    return g.op("Unsqueeze", n.x, [n.integer("axis")])


@converts("squeeze")
def squeeze(g: Builder, n: Node) -> Value:
    axes = n.integers("axis", [axis for axis, size in enumerate(n.x.example) if size == 1])
    if not n.shapes[0] or len(axes) == n.x.rank:
        return g.reshape(n.x, n.shapes[0])
    return g.op("Squeeze", n.x, axes) if axes else n.x


@converts("transpose")
def transpose(g: Builder, n: Node) -> Value:
    return g.transpose(n.x, (a % n.x.rank for a in n.integers("axes", range(n.x.rank)[::-1])))


@converts("SwapAxis")
def swap_axes(g: Builder, n: Node) -> Value:
    return g.swap(n.x, n.integer("dim1"), n.integer("dim2"))


@converts("Concat", "_rnn_param_concat")
def concat(g: Builder, n: Node) -> Value:
    return g.concat(n.inputs, n.axis(1, "dim"))


@converts("stack")
def stack(g: Builder, n: Node) -> Value:
    axis = n.integer("axis")
    return g.concat([g.op("Unsqueeze", x, [axis]) for x in n.inputs], axis)


def _sections(g: Builder, length: Size, count: int) -> Sequence[Size]:
    """Where each of `count` parts starts, when the first ones are longer by one."""
    least = length // count
    rest = length - least * count
    return [
        least * i + (min(rest, i) if isinstance(rest, int) else g.op("Min", rest, i))
        for i in range(count)
    ]


@converts("SliceChannel", "_split_v2")
def split(g: Builder, n: Node) -> list[Value]:
    axis = n.axis(1)
    count = len(n.shapes)
    sections = n.op == "SliceChannel" or n.integer("sections") > 0
    if sections and n.x.example[axis] % count == 0:
        parts = g.multi("Split", count, n.x, axis=axis)
    else:
        starts = _sections(g, g.size(n.x, axis), count) if sections else n.integers("indices")
        parts = [g.slice(n.x, axis, a, b) for a, b in zip(starts, [*starts[1:], END], strict=True)]
    if len(n.shapes[0]) < n.x.rank:
        return [g.op("Squeeze", part, [axis]) for part in parts]
    return parts


@converts("slice")
def slice_all(g: Builder, n: Node) -> Value:
    begins, ends = n.optional_integers("begin"), n.optional_integers("end")
    steps = [step or 1 for step in n.optional_integers("step")]
    steps += [1] * (len(begins) - len(steps))
    starts = [(0 if s > 0 else -1) if b is None else b for b, s in zip(begins, steps, strict=True)]
    stops = [
        (END if s > 0 else -END - 1) if e is None else e for e, s in zip(ends, steps, strict=True)
    ]
    return g.op("Slice", n.x, starts, stops, list(range(len(steps))), steps)


@converts("slice_axis")
def slice_axis(g: Builder, n: Node) -> Value:
    return g.slice(n.x, n.axis(0), n.integer("begin"), n.integer("end", END))


@converts("slice_like")
def slice_like(g: Builder, n: Node) -> Value:
    axes = [axis % n.x.rank for axis in n.integers("axes", range(n.x.rank))]
    return g.op("Slice", n.x, [0] * len(axes), [g.size(n.inputs[1], a) for a in axes], axes)


@converts("reverse")
def reverse(g: Builder, n: Node) -> Value:
    axes = n.integers("axis")
    return g.op("Slice", n.x, [-1] * len(axes), [-END - 1] * len(axes), axes, [-1] * len(axes))


@converts("tile")
def tile(g: Builder, n: Node) -> Value:
    repeats = n.integers("reps")
    missing = len(repeats) - n.x.rank
    x = g.op("Unsqueeze", n.x, list(range(missing))) if missing > 0 else n.x
    return g.op("Tile", x, [1] * -missing + repeats)


@converts("repeat")
def repeat(g: Builder, n: Node) -> Value:
    x, axis, shape = n.x, n.axis(0), g.shape(n.x)
    if not n.given("axis"):
        x, shape = g.reshape(x, [-1]), [-1]
    repeats = [1] * len(shape)
    repeats.insert(axis + 1, n.integer("repeats"))
    shape[axis] = -1
    return g.reshape(g.op("Tile", g.op("Unsqueeze", x, [axis + 1]), repeats), shape)


@converts("broadcast_to", "broadcast_axis", "broadcast_like")
def broadcast(g: Builder, n: Node) -> Value:
    shape: list[Size] = [1] * n.x.rank
    if n.op == "broadcast_to":
        shape = [max(size, 1) for size in n.integers("shape")]
    elif n.op == "broadcast_axis":
        for axis, size in zip(n.integers("axis"), n.integers("size"), strict=True):
            shape[axis] = size
    else:
        own, other = (n.integers(key, range(n.x.rank)) for key in ("lhs_axes", "rhs_axes"))
        for axis, source in zip(own, other, strict=True):
            shape[axis] = g.size(n.inputs[1], source)
    return g.op("Expand", n.x, shape)


def _bounded(g: Builder, n: Node, axis: int) -> Value:
    indices, length = g.cast(n.inputs[1], np.int64), g.number(g.size(n.x, axis))
    if n.text("mode", "clip") == "clip":
        return g.op("Clip", indices, 0, length - 1)
    return g.op("Mod", indices, length) if n.text("mode") == "wrap" else indices


@converts("take")
def take(g: Builder, n: Node) -> Value:
    return g.op("Gather", n.x, _bounded(g, n, n.axis(0)), axis=n.axis(0))


@converts("pick")
def pick(g: Builder, n: Node) -> Value:
    if n.attrs.get("axis") == "None":
        raise UnsupportedError("axis=None is not supported")
    axis, shape = n.axis(-1), g.shape(n.x)
    shape[axis] = 1
    picked = g.op("GatherElements", n.x, g.reshape(_bounded(g, n, axis), shape), axis=axis)
    return g.op("Squeeze", picked, [axis]) if len(n.shapes[0]) < n.x.rank else picked


@converts("gather_nd")
def gather_nd(g: Builder, n: Node) -> Value:
    indices = n.inputs[1]
    order = [*range(1, indices.rank), 0]
    result = g.op("GatherND", n.x, g.transpose(g.cast(indices, np.int64), order))
    scalar = indices.rank == 1 and indices.example[0] == n.x.rank
    return g.reshape(result, n.shapes[0]) if scalar else result


@converts("one_hot")
def one_hot(g: Builder, n: Node) -> Value:
    # ONNX's OneHot counts negative indices from the end; MXNet's leaves their rows off.
    indices = g.op("Unsqueeze", g.cast(n.x, np.int64), [-1])
    hot = g.op("Equal", indices, g.positions(n.integer("depth")))
    return g.op("Where", hot, g.const(n.real("on_value", 1), n.dtypes[0]), n.real("off_value"))


@converts("shape_array", "size_array")
def measure(g: Builder, n: Node) -> Value:
    return g.op("Shape", n.x) if n.op == "shape_array" else g.reshape(g.op("Size", n.x), [1])


@converts("_zeros", "_ones", "_full", "zeros_like", "ones_like")
def filled(g: Builder, n: Node) -> Value:
    shape = g.op("Shape", n.x) if n.inputs else [*map(n.inferred_size, range(len(n.shapes[0])))]
    return g.full(shape, 1 if "ones" in n.op else n.real("value"), n.dtypes[0])


@converts("_arange", "_contrib_arange_like")
def arange(g: Builder, n: Node) -> Value:
    start, repeats = n.real("start"), n.integer("repeat", 1)
    shape: list[Size]
    if n.inputs:
        shape = [g.size(n.x, n.axis(0))] if n.given("axis") else g.shape(n.x)
    elif n.flag("infer_range") and not n.given("stop"):
        shape = [n.inferred_size(0)]
    else:
        shape = [math.prod(n.shapes[0])]
        start = start if n.given("stop") else 0
    counts = g.positions(product(shape))
    counts = counts if repeats == 1 else counts // repeats
    return g.reshape(g.cast(counts, computable(n.dtypes[0])) * n.real("step", 1) + start, shape)
