"""Reductions, softmax, sorting and matrix products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import UnsupportedError
from .engine import sym
from .registry import Node, converts
from .tensors import reshaped, stored


def _log_sum_exp(x: Any, axis: list[int], keepdims: bool) -> Any:
    shifted = sym.broadcast_sub(x, sym.max(x, axis=axis, keepdims=True))
    rest = sym.log(sym.sum(sym.exp(shifted), axis=axis, keepdims=keepdims))
    return sym.max(x, axis=axis, keepdims=keepdims) + rest


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "ReduceSum": lambda x, **how: sym.sum(x, **how),
    "ReduceMean": lambda x, **how: sym.mean(x, **how),
    "ReduceProd": lambda x, **how: sym.prod(x, **how),
    "ReduceMax": lambda x, **how: sym.max(x, **how),
    "ReduceMin": lambda x, **how: sym.min(x, **how),
    "ReduceL1": lambda x, **how: sym.sum(sym.abs(x), **how),
    "ReduceL2": lambda x, **how: sym.sqrt(sym.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: sym.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: sym.log(sym.sum(x, **how)),
    "ReduceLogSumExp": _log_sum_exp,
}


@converts(*_REDUCTIONS)
def reduction(n: Node) -> Any:
    axes, keep = n.get("axes", [], 1), bool(n.get("keepdims", 1))
    if n.get("noop_with_empty_axes") and not axes:
        return _REDUCTIONS[n.op](sym.expand_dims(n.x, axis=0), axis=[0], keepdims=False)
    if n[0].dtype == np.float16:  # Its sums overflow easily.
        return _narrow(n, _REDUCTIONS[n.op](_float(n, n.x), axis=axes, keepdims=keep))
    return _REDUCTIONS[n.op](n.x, axis=axes, keepdims=keep)


@converts("ArgMax", "ArgMin")
def arg_extreme(n: Node) -> Any:
    n.only("select_last_index", 0)
    find = sym.argmax if n.op == "ArgMax" else sym.argmin
    # The index has the data's type, which must hold it exactly.
    return find(sym.cast(n.x, dtype="float64"), axis=n.axis(0), keepdims=bool(n.get("keepdims", 1)))


@converts("TopK")
def top(n: Node) -> Any:
    n.ignore("sorted")
    count, ascending = int(np.ravel(n.get("k", index=1))[0]), not n.get("largest", 1)
    return list(
        sym.topk(n.x, k=count, axis=n.axis(-1), is_ascend=ascending, ret_typ="both", dtype="int64")
    )


@converts("Softmax", "LogSoftmax", "Hardmax")
def softmax(n: Node) -> Any:
    x, axis = n.x, n.axis(-1 if n.opset >= 13 else 1)
    # Before opset 13 these worked on all axes from `axis` on, taken as one.
    flattened = n.opset < 13 and axis < n[0].rank - 1
    if flattened:
        x = reshaped(x, [0] * axis + [-1])
    if n.op == "Hardmax":
        places = sym.contrib.arange_like(x, axis=axis)
        places = reshaped(places, [-1] + [1] * (0 if flattened else n[0].rank - 1 - axis))
        result = sym.broadcast_equal(sym.argmax(x, axis=axis, keepdims=True), places)
    else:
        result = (sym.softmax if n.op == "Softmax" else sym.log_softmax)(x, axis=axis)
    return sym.reshape_like(result, n.x) if flattened else result


def _float(n: Node, x: Any) -> Any:
    """MXNet's products on the CPU take only float32 and float64."""
    if n[0].dtype.kind != "f":
        return sym.cast(x, dtype="float64")
    return sym.cast(x, dtype="float32") if n[0].dtype == np.float16 else x


def _narrow(n: Node, x: Any) -> Any:
    return x if n[0].dtype in (np.float32, np.float64) else sym.cast(x, dtype=stored(n[0].dtype))


@converts("MatMul")
def matmul(n: Node) -> Any:
    a, b = (_float(n, tensor.symbol) for tensor in n.given)
    left, right = n[0].rank, n[1].rank
    if right == 1:
        return _narrow(n, sym.sum(sym.broadcast_mul(a, b), axis=-1))
    if left == 1:
        return _narrow(n, sym.sum(sym.broadcast_mul(reshaped(a, [-1, 1]), b), axis=-2))
    if right == 2:
        return _narrow(n, sym.dot(a, b))
    if n[0].shape[:-2] != n[1].shape[:-2]:
        corners = (
            sym.zeros_like(sym.slice(x, begin=[0] * rank, end=[None] * (rank - 2) + [1, 1]))
            for x, rank in ((a, left), (b, right))
        )
        batch = sym.broadcast_add(*corners)
        a, b = sym.broadcast_add(a, batch), sym.broadcast_add(b, batch)
    return _narrow(n, sym.linalg.gemm2(a, b))


@converts("Gemm")
def gemm(n: Node) -> Any:
    n.ignore("broadcast")
    a, b = _float(n, n.x), _float(n, n[1].symbol)
    product = sym.dot(a, b, transpose_a=bool(n.get("transA")), transpose_b=bool(n.get("transB")))
    alpha, beta = n.get("alpha", 1), n.get("beta", 1)
    product = product if alpha == 1 else product * alpha
    if (bias := n.optional(2)) is not None:
        shift = _float(n, bias.symbol)
        product = sym.broadcast_add(product, shift if beta == 1 else shift * beta)
    return _narrow(n, product)


@converts("CumSum")
def cumulative_sum(n: Node) -> Any:
    n.only("exclusive", 0)
    n.only("reverse", 0)
    if n[1].values().size != 1:
        raise UnsupportedError("axis must be one number")
    return sym.cumsum(n.x, axis=n[1].values().item() % n[0].rank)
