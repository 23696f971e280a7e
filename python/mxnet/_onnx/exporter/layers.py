"""Dense layers, embeddings and normalisations."""

import numpy as np

from .builder import Builder, Value
from .registry import Node, converts


@converts("FullyConnected")
def fully_connected(g: Builder, n: Node) -> Value:
    x, weight, *bias = n.inputs
    bias = [b if b.rank == 1 else g.reshape(b, [-1]) for b in bias]
    if x.rank != 2 and not n.flag("flatten", True):
        product = g.op("MatMul", x, g.transpose(weight, [1, 0]))
        return product + bias[0] if bias else product
    return g.op("Gemm", x if x.rank == 2 else g.op("Flatten", x), weight, *bias, transB=1)


@converts("Embedding")
def embedding(g: Builder, n: Node) -> Value:
    rows = g.op("Max", g.cast(n.x, np.int64), 0)
    return g.op("Gather", n.inputs[1], rows)


@converts("BatchNorm", "_contrib_SyncBatchNorm")
def batch_norm(g: Builder, n: Node) -> Value:
    n.only("output_mean_var", "False", "0")
    x, gamma, *others = n.inputs
    if n.flag("fix_gamma", True):
        gamma = g.const(np.ones(gamma.example), gamma.dtype)
    order = list(range(x.rank))
    if x.rank > 1:
        order[1], order[n.axis(1)] = n.axis(1), 1
    # A float16 network keeps these four in float32, and this opset wants one type.
    data = g.cast(g.transpose(x, order), gamma.dtype)
    result = g.op("BatchNormalization", data, gamma, *others, epsilon=n.real("eps", 1e-3))
    return g.transpose(result, order)


def _standardise(g: Builder, x: Value, axis: int, epsilon: float) -> Value:
    wide = g.cast(x, np.promote_types(x.dtype, np.float32))
    centred = wide - g.op("ReduceMean", wide, axes=[axis])
    variance = g.op("ReduceMean", g.op("Pow", centred, 2), axes=[axis])
    return g.cast(centred / g.op("Sqrt", variance + epsilon), x.dtype)


def _scale_and_shift(g: Builder, n: Node, x: Value, trailing: int) -> Value:
    gamma, beta = (g.reshape(p, [-1] + [1] * trailing) if trailing else p for p in n.inputs[1:])
    return x * gamma + beta


@converts("LayerNorm")
def layer_norm(g: Builder, n: Node) -> Value:
    n.only("output_mean_var", "False", "0")
    trailing = n.x.rank - 1 - n.axis(-1)
    return _scale_and_shift(
        g, n, _standardise(g, n.x, -1 - trailing, n.real("eps", 1e-5)), trailing
    )


@converts("GroupNorm")
def group_norm(g: Builder, n: Node) -> Value:
    n.only("output_mean_var", "False", "0")
    grouped = g.reshape(n.x, [0, n.integer("num_groups", 1), -1])
    scaled = _scale_and_shift(g, n, _standardise(g, grouped, -1, n.real("eps", 1e-5)), 1)
    return g.reshape(scaled, g.shape(n.x))


@converts("InstanceNorm")
def instance_norm(g: Builder, n: Node) -> Value:
    return g.op("InstanceNormalization", *n.inputs, epsilon=n.real("eps", 1e-3))


@converts("L2Normalization")
def l2_normalisation(g: Builder, n: Node) -> Value:
    axes = {"instance": range(1, n.x.rank), "channel": [1], "spatial": range(2, n.x.rank)}
    squares = g.op("ReduceSumSquare", n.x, axes=list(axes[n.text("mode", "instance")]))
    return n.x / g.op("Sqrt", squares + n.real("eps", 1e-10))


@converts("LRN")
def local_response_norm(g: Builder, n: Node) -> Value:
    return g.op(
        "LRN",
        n.x,
        size=n.integer("nsize"),
        alpha=n.real("alpha", 1e-4),
        beta=n.real("beta", 0.75),
        bias=n.real("knorm", 2),
    )
