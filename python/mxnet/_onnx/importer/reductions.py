"""Reductions, softmax and sorting."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import UnsupportedError
from .engine import sym
from .registry import Node, converts, in_float32
from .tensors import reshaped, stored

_LONGEST_AXIS = 2**31


def magnitude(n: Node, x: Any) -> Any:
    """MXNet's `abs` rounds integers to float32."""
    return sym.abs(x) if n[0].dtype.kind == "f" else x * sym.sign(x)


def _peak(x: Any, axis: list[int]) -> Any:
    """The maximum, or 0 where that is not finite."""
    peak = sym.BlockGrad(sym.max(x, axis=axis, keepdims=True))
    return sym.where(peak * 0 == 0, peak, sym.zeros_like(peak))


def _log_of_total(shifted: Any, **how: Any) -> Any:
    """log(sum(exp)) of values up to 0. The 1 of a maximum would swamp small terms, so it waits."""
    top = shifted == 0
    return sym.log1p(sym.sum(sym.exp(shifted) - top, **how) + (sym.sum(top, **how) - 1))


def _log_sum_exp(x: Any, axis: list[int], keepdims: bool) -> Any:
    peak = _peak(x, axis)
    rest = _log_of_total(sym.broadcast_sub(x, peak), axis=axis, keepdims=keepdims)
    return sym.reshape_like(peak, rest) + rest


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "ReduceSum": lambda x, **how: sym.sum(x, **how),
    "ReduceMean": lambda x, **how: sym.mean(x, **how),
    "ReduceProd": lambda x, **how: sym.prod(x, **how),
    "ReduceMax": lambda x, **how: sym.max(x, **how),
    "ReduceMin": lambda x, **how: sym.min(x, **how),
    "ReduceL1": lambda x, **how: sym.sum(x, **how),
    "ReduceL2": lambda x, **how: sym.sqrt(sym.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: sym.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: sym.log(sym.sum(x, **how)),
    "ReduceLogSumExp": _log_sum_exp,
}


@converts(*_REDUCTIONS)
@in_float32
def reduction(n: Node) -> Any:
    x, axes, keep = n.x, n.get("axes", [], 1), bool(n.get("keepdims", 1))
    if n.get("noop_with_empty_axes") and not axes:
        x, axes, keep = sym.expand_dims(x, axis=0), [0], False
    if n.op == "ReduceL1":
        x = magnitude(n, x)
    if n[0].dtype.kind != "f" and n.op in ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp"):
        result = _REDUCTIONS[n.op](sym.cast(x, dtype="float64"), axis=axes, keepdims=keep)
        return sym.cast(result, dtype=stored(n[0].dtype))
    return _REDUCTIONS[n.op](x, axis=axes, keepdims=keep)


@converts("Log")
def logarithm(n: Node) -> Any:
    """A LogSoftmax that is spelled out in five nodes is as exact as the operator."""
    chain = [n]
    for op, index in (("ReduceSum", 0), ("Exp", 0), ("Sub", 0), ("ReduceMax", 1)):
        origin = chain[-1][index].origin
        if origin is None or origin.op != op:
            return sym.log(n.x)
        chain.append(origin)
    _, total, exponential, *_ = chain
    inputs = [exponential[0], *total.inputs[1:]]
    return reduction(replace(total, op="ReduceLogSumExp", inputs=inputs))


@converts("ArgMax", "ArgMin")
def arg_extreme(n: Node) -> Any:
    n.only("select_last_index", 0)
    x, axis, largest = n.x, n.axis(0), n.op == "ArgMax"
    if n[0].dtype == np.int64:  # float64 cannot tell them all apart.
        best = (sym.max if largest else sym.min)(x, axis=axis, keepdims=True)
        x, largest = sym.broadcast_equal(x, best), True
    find = sym.argmax if largest else sym.argmin
    # The index has the data's type, which must hold it exactly.
    return find(sym.cast(x, dtype="float64"), axis=axis, keepdims=bool(n.get("keepdims", 1)))


@converts("TopK")
def top(n: Node) -> Any:
    """Stock MXNet leaves ties in any order, so each run of equal values is sorted by index."""
    n.ignore("sorted")
    count, axis = int(np.ravel(n.get("k", index=1))[0]), n.axis(-1)

    def span(x: Any, end: int) -> Any:
        return sym.slice_axis(x, axis=axis, begin=0, end=end)

    x = sym.cast(n.x, dtype="float32") if n[0].dtype.itemsize < 4 else n.x
    how = {"axis": axis, "is_ascend": not n.get("largest", 1), "dtype": "int64"}
    values, order = sym.topk(x, k=0, ret_typ="both", **how)
    previous = span(sym.concat(span(values, 1), values, dim=axis), -1)
    runs = sym.cumsum(sym.cast(values != previous, dtype="int64"), axis=axis) * _LONGEST_AXIS
    keys = sym.topk(
        runs + order, k=count, axis=axis, is_ascend=True, ret_typ="value", dtype="int64"
    )
    best = sym.cast(span(values, count), dtype=stored(n[0].dtype))
    return [best, sym.BlockGrad(keys - span(runs, count))]


def _softmax(n: Node, x: Any, axis: int) -> Any:
    if n[0].dtype != np.float16:
        return sym.softmax(x, axis=axis)
    # The float16 steps by which ONNX defines it, but for a sum that would stall or overflow.
    powers = sym.cast(sym.exp(sym.broadcast_sub(x, _peak(x, [axis]))), dtype="float32")
    total = sym.sum(powers, axis=axis, keepdims=True)
    rounded = sym.cast(sym.cast(total, dtype="float16"), dtype="float32")
    total = sym.where(rounded * 0 == 0, rounded, total)
    return sym.cast(sym.broadcast_div(powers, total), dtype="float16")


@converts("Softmax")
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
    elif n.op == "Softmax":
        result = _softmax(n, x, axis)
    else:  # MXNet's own rounds the logarithms of probabilities near 1 to 0, or above it.
        shifted = sym.broadcast_sub(x, _peak(x, [axis]))
        result = sym.broadcast_sub(shifted, _log_of_total(shifted, axis=axis, keepdims=True))
    return sym.reshape_like(result, n.x) if flattened else result


converts("LogSoftmax", "Hardmax")(in_float32(softmax))


@converts("CumSum")
@in_float32
def cumulative_sum(n: Node) -> Any:
    n.only("exclusive", 0)
    n.only("reverse", 0)
    if n[1].values().size != 1:
        raise UnsupportedError("axis must be one number")
    return sym.cumsum(n.x, axis=n[1].values().item() % n[0].rank, dtype=stored(n[0].dtype))
