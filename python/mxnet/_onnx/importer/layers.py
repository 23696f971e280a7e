"""Normalisations."""

from typing import Any

import numpy as np

from .engine import sym
from .registry import Node, converts, in_float32
from .tensors import reshaped, stored


def _per_channel(n: Node, index: int) -> Any:
    return reshaped(n[index].symbol, [-1] + [1] * (n[0].rank - 2))


def _standardise(n: Node, x: Any, axes: list[int], centre: bool = True) -> Any:
    x = sym.cast(x, dtype=np.promote_types(n[0].dtype, np.float32).name)
    if centre:
        x = sym.broadcast_sub(x, sym.mean(x, axis=axes, keepdims=True))
    variance = sym.mean(x * x, axis=axes, keepdims=True)
    result = sym.broadcast_div(x, sym.sqrt(variance + n.get("epsilon", 1e-5)))
    return sym.cast(result, dtype=stored(n[0].dtype))


@converts("BatchNormalization")
def batch_norm(n: Node) -> Any:
    n.only("training_mode", 0)
    n.only("spatial", 1)
    n.ignore("is_test")
    epsilon, momentum = n.get("epsilon", 1e-5), n.get("momentum", 0.9)
    if n[0].dtype == np.float16 or not (n[3].constant and n[4].constant):
        scale, shift, mean, variance = (
            sym.cast(_per_channel(n, index), dtype=stored(n[0].dtype)) for index in range(1, 5)
        )
        scaled = sym.broadcast_mul(
            sym.broadcast_sub(n.x, mean), scale / sym.sqrt(variance + epsilon)
        )
        return sym.broadcast_add(scaled, shift)
    # Variables of their own, as an auxiliary state cannot also be an argument elsewhere.
    statistics = [n.parameters.variable(n[index].name, n[index].values()) for index in (3, 4)]
    options = {"eps": epsilon, "momentum": momentum, "fix_gamma": False, "use_global_stats": True}
    return sym.BatchNorm(n.x, n[1].symbol, n[2].symbol, *statistics, **options)


@converts("InstanceNormalization")
def instance_norm(n: Node) -> Any:
    if n[0].dtype != np.float32:
        result = _standardise(n, n.x, list(range(2, n[0].rank)))
        return sym.broadcast_add(sym.broadcast_mul(result, _per_channel(n, 1)), _per_channel(n, 2))
    return sym.InstanceNorm(n.x, n[1].symbol, n[2].symbol, eps=n.get("epsilon", 1e-5))


@converts("LayerNormalization", "RMSNormalization")
def layer_norm(n: Node) -> Any:
    n.ignore("stash_type")
    axes = list(range(n.axis(-1), n[0].rank))
    result = _standardise(n, n.x, axes, centre=n.op == "LayerNormalization")
    result = sym.broadcast_mul(result, n[1].symbol)
    return sym.broadcast_add(result, n[2].symbol) if n.optional(2) else result


@converts("GroupNormalization")
def group_norm(n: Node) -> Any:
    n.ignore("stash_type")
    result = _standardise(n, reshaped(n.x, [0, n.get("num_groups"), -1]), [2])
    # One scale to a group before opset 21, and one to a channel since.
    result = reshaped(result, [0, n[1].size(0), -1])
    scale, shift = (reshaped(n[index].symbol, [-1, 1]) for index in (1, 2))
    return sym.reshape_like(sym.broadcast_add(sym.broadcast_mul(result, scale), shift), n.x)


@converts("LpNormalization")
@in_float32
def lp_norm(n: Node) -> Any:
    length = sym.norm(n.x, ord=n.get("p", 2), axis=n.axis(-1), keepdims=True)
    return sym.broadcast_div(n.x, length + (length == 0))


@converts("LRN")
@in_float32
def local_response_norm(n: Node) -> Any:
    size, bias = n.get("size"), n.get("bias", 1)
    alpha, beta = n.get("alpha", 1e-4), n.get("beta", 0.75)
    if n[0].dtype == np.float32 and n[0].rank == 4 and size % 2:  # All that MXNet's own takes.
        return sym.LRN(n.x, nsize=size, knorm=bias, alpha=alpha, beta=beta)
    squares = sym.expand_dims(reshaped(n.x * n.x, [0, 0, -1]), axis=1)
    sums = sym.Pooling(squares, pool_type="sum", kernel=[size, 1], pad=[size // 2, 0])
    # An even window reaches further up than down.
    sums = sym.slice_axis(sums, axis=2, begin=1 - size % 2, end=None)
    return n.x / (sym.reshape_like(sums, n.x) * (alpha / size) + bias) ** beta
