"""Reductions, sorting and matrix products."""

from .. import UnsupportedError
from .builder import Builder, Value
from .registry import Node, converts


def _reduce(g: Builder, n: Node, kind: str) -> Value:
    everything = range(n.x.rank)
    axes = [axis % n.x.rank for axis in n.integers("axis")]
    if axes and n.flag("exclude"):
        axes = [axis for axis in everything if axis not in axes]
        if not axes:
            return n.x
    axes = axes or list(everything)
    keep = n.flag("keepdims")
    x = g.cast(n.x, n.dtypes[0])
    if kind == "ReduceSum":
        result = g.op(kind, x, axes, keepdims=int(keep))
    else:
        result = g.op(kind, x, axes=axes, keepdims=int(keep))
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
    if n.given("axis") and n.x.rank > 1:
        return g.op(kind, n.x, axis=n.axis(0), keepdims=int(n.flag("keepdims")))
    return g.reshape(g.op(kind, g.reshape(n.x, [-1])), n.shapes[0])


@converts("topk", "sort", "argsort")
def ordered(g: Builder, n: Node) -> list[Value]:
    n.only("ret_typ", "value", "indices", "both")
    if n.attrs.get("axis") == "None":
        raise UnsupportedError("axis=None is not supported")
    axis = n.axis(-1)
    count = n.integer("k", 1) if n.op == "topk" else 0
    ascending = n.flag("is_ascend", n.op != "topk")
    values, indices = g.top(n.x, count if count > 0 else g.size(n.x, axis), axis, not ascending)
    wanted = n.text("ret_typ", "value" if n.op == "sort" else "indices")
    return {"value": [values], "indices": [indices], "both": [values, indices]}[wanted]


@converts("batch_dot", "_linalg_gemm2")
def batched_product(g: Builder, n: Node) -> Value:
    n.only("axis", "-2", str(n.x.rank - 2))
    a, b = (
        g.swap(x, -1, -2) if n.flag(key) else x
        for x, key in zip(n.inputs, ("transpose_a", "transpose_b"), strict=True)
    )
    product = g.op("MatMul", a, b)
    return product if n.real("alpha", 1) == 1 else product * n.real("alpha")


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
    product = g.op("MatMul", a, b)
    return product if len(left) == len(right) == 1 else g.reshape(product, [*left, *right] or [1])
