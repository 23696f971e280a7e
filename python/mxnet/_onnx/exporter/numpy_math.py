"""Arithmetic of `mx.np`: mostly that of `mx.nd`, after the operands' types are promoted."""

import math
from collections.abc import Sequence

import numpy as np

from .. import UnsupportedError
from .builder import Builder, Value, computable
from .elementwise import ROUNDINGS
from .reductions import reduce_axes
from .registry import Node, converts, twin
from .shapes import product

_FLOATING = (
    "arccos arccosh arcsin arcsinh arctan arctanh cos cosh exp expm1 log log10 log1p log2 "
    "reciprocal sin sinh sqrt tan tanh"
)
_EXACT = {"abs", "logical_not", "negative", "relu", "sign", "square", *ROUNDINGS}
_UNARY = {f"_npi_{name}": name for name in {*_FLOATING.split(), *_EXACT} - {"abs", "relu", "round"}}
_UNARY |= {"_npi_absolute": "abs", "_npx_relu": "relu", "_npx_sigmoid": "sigmoid"}

_ARITHMETIC = {"subtract": "sub", "multiply": "mul", "true_divide": "div"}
_ARITHMETIC |= {name: name for name in ("add", "mod", "power")}
_COMPARISONS = {name: name for name in ("equal", "not_equal", "greater", "greater_equal")}
_COMPARISONS |= {"less": "lesser", "less_equal": "lesser_equal"}
_BINARY = {
    f"_npi_{name}{suffix}": other
    for name, other in (_ARITHMETIC | _COMPARISONS).items()
    for suffix in ("", "_scalar")
}
_REVERSED = {
    f"_npi_r{name}_scalar": _ARITHMETIC[name]
    for name in ("subtract", "true_divide", "mod", "power")
}


@converts(*_UNARY)
def unary(g: Builder, n: Node) -> Value | list[Value]:
    name = _UNARY[n.op]
    dtype = computable(n.x.dtype)
    if name not in _EXACT and dtype.kind != "f":
        dtype = n.dtypes[0] if n.dtypes[0].kind == "f" else np.dtype(np.float32)
    return twin(g, n, name, [g.cast(n.x, dtype)])


def _compared_as(n: Node) -> np.dtype[np.generic]:
    dtypes = [x.dtype for x in n.inputs]
    if len(dtypes) == 1 and n.x.dtype.kind != "f":
        return np.dtype(np.int64 if n.real("scalar").is_integer() else np.float64)
    return np.result_type(*([dtype for dtype in dtypes if dtype.kind == "f"] or dtypes))


@converts(*_BINARY, *_REVERSED)
def binary(g: Builder, n: Node) -> Value | list[Value]:
    name = (_BINARY | _REVERSED)[n.op]
    dtype = computable(_compared_as(n) if name in _COMPARISONS.values() else n.dtypes[0])
    operands = [g.cast(x, dtype) for x in n.inputs]
    if len(operands) == 1:
        operands.insert(0 if n.op in _REVERSED else 1, g.const(n.real("scalar", 1), dtype))
    return twin(g, n, f"broadcast_{name}", operands)


@converts("_npi_around")
def around(g: Builder, n: Node) -> Value:
    decimals = n.integer("decimals")
    if n.x.dtype.kind != "f":
        if decimals < 0:
            raise UnsupportedError("negative decimals are not supported for integers")
        return n.x
    unit = 10.0 ** abs(decimals)
    if decimals > 0:
        return g.op("Round", n.x * unit) / unit
    return g.op("Round", n.x / unit) * unit if decimals else g.op("Round", n.x)


@converts("_npi_isnan", "_npi_isinf", "_npi_isposinf", "_npi_isneginf", "_npi_isfinite")
def classify(g: Builder, n: Node) -> Value:
    x = g.cast(n.x, np.promote_types(n.x.dtype, np.float32))
    if n.op == "_npi_isnan":
        return g.op("IsNaN", x)
    if n.op == "_npi_isfinite":
        return g.op("Less", g.op("Abs", x), math.inf)
    signs = {"detect_negative": int("pos" not in n.op), "detect_positive": int("neg" not in n.op)}
    return g.typed(bool, "IsInf", x, **signs)


@converts("_npi_where", "_npi_where_lscalar", "_npi_where_rscalar", "_npi_where_scalar2")
def where(g: Builder, n: Node) -> Value:
    sides = n.inputs[1:] or [g.const(n.real(key)) for key in "xy"]
    if len(sides) == 1:
        sides.insert(0 if n.op == "_npi_where_lscalar" else 1, g.const(n.real("scalar")))
    return g.op("Where", g.cast(n.x, bool), *(g.cast(x, computable(n.dtypes[0])) for x in sides))


def _axes(n: Node) -> list[int]:
    """Unlike in `mx.nd`, an empty tuple means no axis."""
    axes = n.integers("axis") if n.given("axis") else range(n.x.rank)
    return [axis % max(n.x.rank, 1) for axis in axes][: n.x.rank]


@converts("_np_sum", "_np_prod", "_np_max", "_np_min", "_npi_mean")
def reduction(g: Builder, n: Node) -> Value:
    n.only("initial")
    kind, x = "Reduce" + n.op.split("_")[2].title(), g.cast(n.x, n.dtypes[0])
    return reduce_axes(g, kind, x, _axes(n), n.flag("keepdims"))


@converts("_np_all", "_np_any")
def truth(g: Builder, n: Node) -> Value:
    kind = "ReduceMin" if n.op == "_np_all" else "ReduceMax"
    return reduce_axes(g, kind, g.cast(n.x, bool), _axes(n), n.flag("keepdims"))


@converts("_npi_var", "_npi_std")
def spread(g: Builder, n: Node) -> Value:
    axes, x = _axes(n), g.cast(n.x, np.promote_types(n.dtypes[0], np.float32))
    centred = x - reduce_axes(g, "ReduceMean", x, axes, keep=True)
    squares = reduce_axes(g, "ReduceSum", centred * centred, axes, n.flag("keepdims"))
    count = g.number(product([g.size(n.x, axis) for axis in axes]), x.dtype)
    variance = squares / (count - n.integer("ddof"))
    return variance if n.op == "_npi_var" else g.op("Sqrt", variance)


@converts("_npi_norm")
def norm(g: Builder, n: Node) -> Value:
    axes, order, keep = _axes(n), n.real("ord", 2), n.flag("keepdims")
    flat, frobenius = (n.integer("flag", -1) == flag for flag in (-2, 1))
    if n.x.dtype.kind != "f":
        raise UnsupportedError("only floating-point numbers are supported")
    if not flat and (len(axes) > 2 or (len(axes) == 2 and not frobenius)):
        raise UnsupportedError("of the matrix norms, only Frobenius's is supported")
    if order in (1, 2):
        return reduce_axes(g, f"ReduceL{order:.0f}", n.x, axes, keep)
    if order == 0:
        return reduce_axes(g, "ReduceSum", g.cast(g.cast(n.x, bool), n.x.dtype), axes, keep)
    if math.isinf(order):
        return reduce_axes(
            g, "ReduceMax" if order > 0 else "ReduceMin", g.op("Abs", n.x), axes, keep
        )
    total = reduce_axes(g, "ReduceSum", g.op("Pow", g.op("Abs", n.x), order), axes, keep)
    return g.op("Pow", total, 1 / order)


@converts("_np_cumsum")
def cumulative_sum(g: Builder, n: Node) -> Value:
    x = g.cast(n.x if n.given("axis") and n.x.rank else g.reshape(n.x, [-1]), n.dtypes[0])
    wide = np.float32 if x.dtype == np.float16 else computable(x.dtype)
    return g.op("CumSum", g.cast(x, wide), g.number(n.axis(0)))


def _factors(g: Builder, n: Node) -> list[Value]:
    return [g.cast(x, computable(n.dtypes[0])) for x in n.inputs]


@converts("_npi_matmul")
def matmul(g: Builder, n: Node) -> Value:
    return g.op("MatMul", *_factors(g, n))


def _contract(g: Builder, n: Node, left: Sequence[int], right: Sequence[int]) -> Value:
    a, b = _factors(g, n)
    if not (a.rank and b.rank):
        return a * b
    left, right = [axis % a.rank for axis in left], [axis % b.rank for axis in right]
    if b.rank <= 2 and (left, right) == ([a.rank - 1], [0]):
        return g.op("MatMul", a, b)
    rows = [axis for axis in range(a.rank) if axis not in left]
    columns = [axis for axis in range(b.rank) if axis not in right]
    result = g.op(
        "MatMul",
        g.op("Flatten", g.transpose(a, [*rows, *left]), axis=len(rows)),
        g.op("Flatten", g.transpose(b, [*right, *columns]), axis=len(right)),
    )
    return g.reshape(result, [*(g.size(a, i) for i in rows), *(g.size(b, i) for i in columns)])


@converts("_np_dot")
def dot(g: Builder, n: Node) -> Value:
    return _contract(g, n, [-1], [max(n.inputs[1].rank - 2, 0)])


@converts("_npi_tensordot", "_npi_tensordot_int_axes")
def tensordot(g: Builder, n: Node) -> Value:
    if n.op == "_npi_tensordot":
        return _contract(g, n, n.integers("a_axes_summed"), n.integers("b_axes_summed"))
    return _contract(g, n, range(-n.integer("axes"), 0), range(n.integer("axes")))


@converts("_npi_einsum")
def einsum(g: Builder, n: Node) -> Value:
    return g.op("Einsum", *_factors(g, n), equation=n.text("subscripts").replace(" ", ""))
