"""Reductions, sorting and matrix products."""

import numpy as np

from .. import UnsupportedError
from .builder import Builder, Size, Value, computable
from .registry import Node, converts
from .shapes import product


def reduce_axes(g: Builder, kind: str, x: Value, axes: list[int], keep: bool) -> Value:
    if not axes:
        return x
    x = g.cast(x, computable(x.dtype))
    if kind == "ReduceSum":
        return g.op(kind, x, axes, keepdims=int(keep))
    return g.op(kind, x, axes=axes, keepdims=int(keep))


def _reduce(g: Builder, n: Node, kind: str) -> Value:
    everything = range(n.x.rank)
    axes = [axis % n.x.rank for axis in n.integers("axis")]
    if axes and n.flag("exclude"):
        axes = [axis for axis in everything if axis not in axes]
        if not axes:
            return n.x
    axes = axes or list(everything)
    keep = n.flag("keepdims")
    result = reduce_axes(g, kind, g.cast(n.x, n.dtypes[0]), axes, keep)
    return result if keep or len(axes) < n.x.rank else g.reshape(result, n.shapes[0])


@converts("sum", "mean", "prod", "max", "min")
def reduction(g: Builder, n: Node) -> Value:
    return _reduce(g, n, "Reduce" + n.op.title())


@converts("norm")
def norm(g: Builder, n: Node) -> Value:
    n.only("ord", "1", "2")
    if n.x.dtype.kind != "f":
        raise UnsupportedError("only floating-point numbers are supported")
    return _reduce(g, n, f"ReduceL{n.integer('ord', 2)}")


@converts("argmax", "argmin")
def arg_extreme(g: Builder, n: Node) -> Value:
    kind = "ArgMax" if n.op == "argmax" else "ArgMin"
    x = g.cast(n.x, computable(n.x.dtype))
    if n.given("axis") and n.x.rank > 1:
        return g.op(kind, x, axis=n.axis(0), keepdims=int(n.flag("keepdims")))
    return g.reshape(g.op(kind, g.reshape(x, [-1])), n.shapes[0])


def _sort_keys(g: Builder, x: Value) -> Value:
    """NaN sorts as the largest value in MXNet, and anywhere in ONNX."""
    if x.dtype.kind != "f":
        return g.cast(x, computable(x.dtype))
    x = g.cast(x, np.promote_types(x.dtype, np.float32))
    return g.op("Where", g.op("IsNaN", x), np.inf, g.op("Min", x, float(np.finfo(x.dtype).max)))


@converts("topk", "sort", "argsort")
def ordered(g: Builder, n: Node) -> list[Value]:
    n.only("ret_typ", "value", "indices", "both")
    flat = n.attrs.get("axis") == "None"
    x, axis = (g.reshape(n.x, [-1]), 0) if flat else (n.x, n.axis(-1))
    k = n.integer("k", 1) if n.op == "topk" else 0
    count: Size = k if k > 0 else product(g.shape(n.x)) if flat else g.size(n.x, axis)
    _, indices = g.top(_sort_keys(g, x), count, axis, not n.flag("is_ascend", n.op != "topk"))
    values = g.op("GatherElements", x, indices, axis=axis)
    wanted = n.text("ret_typ", "value" if n.op == "sort" else "indices")
    return {"value": [values], "indices": [indices], "both": [values, indices]}[wanted]


@converts("batch_dot", "_linalg_gemm2")
def batched_product(g: Builder, n: Node) -> Value:
    n.only("axis", "-2", str(n.x.rank - 2))
    a, b = (
        g.swap(x, -1, -2) if n.flag(key) else x
        for x, key in zip(n.inputs, ("transpose_a", "transpose_b"), strict=True)
    )
    result = g.op("MatMul", a, b)
    return result if n.real("alpha", 1) == 1 else result * n.real("alpha")


@converts("dot")
def dot(g: Builder, n: Node) -> Value:
    """Contracts a's last axis with b's first; a transpose picks the other end."""
    a, b = n.inputs
    left, right = g.shape(a), g.shape(b)
    if n.flag("transpose_a"):
        a, left = g.transpose(g.op("Flatten", a, axis=1), [1, 0]), left[1:]
    else:
        a, left = g.op("Flatten", a, axis=a.rank - 1), left[:-1]
    if n.flag("transpose_b"):
        b, right = g.transpose(g.op("Flatten", b, axis=b.rank - 1), [1, 0]), right[:-1]
    else:
        b, right = g.op("Flatten", b, axis=1), right[1:]
    result = g.op("MatMul", a, b)
    return result if len(left) == len(right) == 1 else g.reshape(result, [*left, *right] or [1])
