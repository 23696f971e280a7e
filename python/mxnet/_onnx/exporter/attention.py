"""Softmax, and the fused operators of transformers."""

import numpy as np

from .builder import Builder, Size, Value
from .registry import Node, converts


@converts("softmax", "log_softmax", "softmin")
def softmax(g: Builder, n: Node) -> Value:
    kind, axis = "LogSoftmax" if n.op == "log_softmax" else "Softmax", n.axis(-1)
    x = g.cast(n.x, np.promote_types(n.x.dtype, n.dtypes[0]))
    divisor = n.real("temperature", 1) * (-1 if n.op == "softmin" else 1)
    x = x if divisor == 1 else x / divisor
    if len(n.inputs) == 1:
        return g.op(kind, x, axis=axis)
    length = g.cast(n.inputs[1], np.int64)
    length = g.op("Unsqueeze", length, [axis]) if n.x.rank > 1 else length
    valid = g.op("Less", g.positions(g.size(n.x, axis), n.x.rank - 1 - axis), length)
    masked = g.op("Where", valid, x, float(np.finfo(x.dtype).min))
    return g.op("Where", valid, g.op(kind, masked, axis=axis), 0)


@converts("SoftmaxOutput", "SoftmaxActivation")
def softmax_output(g: Builder, n: Node) -> Value:
    if n.flag("multi_output") or n.text("mode") == "channel":
        return g.op("Softmax", n.x, axis=1)
    if n.flag("preserve_shape") or n.op == "SoftmaxActivation" or n.x.rank == 2:
        return g.op("Softmax", n.x, axis=-1)
    return g.reshape(g.op("Softmax", g.op("Flatten", n.x), axis=-1), g.shape(n.x))


def _over_root(g: Builder, x: Value, size: Size) -> Value:
    return x / g.op("Sqrt", g.number(size, x.dtype))


@converts("_contrib_div_sqrt_dim")
def div_sqrt_dim(g: Builder, n: Node) -> Value:
    return _over_root(g, n.x, g.size(n.x, -1))


def _projection(g: Builder, x: Value, heads: int, index: int, count: int) -> Value:
    """One of `count` interleaved projections, as (batch * heads, length, width)."""
    width = x.example[2] // (heads * count)
    parts = g.reshape(x, [0, -1, count, width])
    return g.transpose(g.op("Gather", parts, g.number(index), axis=2), [1, 0, 2])


@converts("_contrib_interleaved_matmul_selfatt_qk", "_contrib_interleaved_matmul_encdec_qk")
def attention_scores(g: Builder, n: Node) -> Value:
    heads, own = n.integer("heads"), "selfatt" in n.op
    count = 3 if own else 1
    queries = _projection(g, n.x, heads, 0, count)
    keys = _projection(g, n.x, heads, 1, 3) if own else _projection(g, n.inputs[1], heads, 0, 2)
    scaled = _over_root(g, queries, n.x.example[2] // (heads * count))
    return g.op("MatMul", scaled, g.transpose(keys, [0, 2, 1]))


@converts("_contrib_interleaved_matmul_selfatt_valatt", "_contrib_interleaved_matmul_encdec_valatt")
def attention_values(g: Builder, n: Node) -> Value:
    count = 3 if "selfatt" in n.op else 2
    values = _projection(g, n.x, n.integer("heads"), count - 1, count)
    mixed = g.transpose(g.op("MatMul", n.inputs[1], values), [1, 0, 2])
    return g.reshape(mixed, [0, -1, n.shapes[0][2]])
