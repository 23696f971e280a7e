"""The operators of a program. Each takes and gives images, so any may follow any other.

A step gets a `Choices`, and the shape of its input without the batch. It returns three functions of
(module, input, parameters...): for PyTorch, `mx.nd` and `mx.np`. For PyTorch the module is a
`Reference`, and for `mx.np` it has `np` and `npx`.
"""

import torch
from torch.nn import functional

EPSILON = 0.125  # large, so that a nearly constant channel does not magnify rounding errors
WIDTHS = [1, 3, 8, 16, 16, 24, 48]
STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


def layer(classic, numpy, in_torch, **options):
    return (
        in_torch,
        lambda F, *arrays: getattr(F, classic)(*arrays, **options),
        lambda F, *arrays: getattr(F.npx, numpy)(*arrays, **options),
    )


def window(choose, shape, sizes):
    size = choose(sizes)
    pad = choose([0, size // 2]) if min(shape[1:]) >= size else size // 2
    stride = choose([1, 1, 2])
    return stride, pad, {"kernel": (size, size), "stride": (stride,) * 2, "pad": (pad, pad)}


@step
def convolution(choose, shape):
    (stride, pad, options), groups = window(choose, shape, [1, 3, 3]), choose([1, 1, 1, shape[0]])
    filters = choose(WIDTHS) if groups == 1 else groups
    choose.parameter(filters, shape[0] // groups, *options["kernel"])
    if has_bias := choose([False, True]):
        choose.parameter(filters)

    def in_torch(_, x, weight, bias=None):
        return functional.conv2d(x, weight, bias, stride, pad, 1, groups)

    options |= {"num_filter": filters, "num_group": groups, "no_bias": not has_bias}
    return layer("Convolution", "convolution", in_torch, **options)


@step
def deconvolution(choose, shape):
    filters, stride = choose(WIDTHS), 2 if max(shape[1:]) < 7 else 1
    choose.parameter(shape[0], filters, 2, 2)
    options = {"kernel": (2, 2), "stride": (stride, stride), "num_filter": filters, "no_bias": True}
    return layer(
        "Deconvolution",
        "deconvolution",
        lambda _, x, weight: functional.conv_transpose2d(x, weight, stride=stride),
        **options,
    )


@step
def dense(choose, shape):
    units = choose([1, 4, 9])
    choose.parameter(units, shape[2]), choose.parameter(units)
    options = {"num_hidden": units, "flatten": False, "no_bias": False}
    return layer(
        "FullyConnected", "fully_connected", lambda _, *x: functional.linear(*x), **options
    )


@step
def pooling(choose, shape):
    (stride, pad, options), kind = window(choose, shape, [2, 3]), choose(["max", "avg"])

    def in_torch(reference, x):
        if kind == "avg":
            return functional.avg_pool2d(x, options["kernel"], stride, pad)
        padded = functional.pad(x, [pad] * 4, value=-1e30)
        windows = padded.unfold(2, options["kernel"][0], stride).unfold(
            3, options["kernel"][0], stride
        )
        best = windows.flatten(4).topk(2).values
        reference.turns_at(best[..., 0] - best[..., 1])
        return functional.max_pool2d(x, options["kernel"], stride, pad)

    return layer("Pooling", "pooling", in_torch, pool_type=kind, **options)


@step
def global_average(choose, shape):
    options = {"kernel": (1, 1), "global_pool": True, "pool_type": "avg"}
    return layer("Pooling", "pooling", lambda _, x: x.mean((2, 3), keepdim=True), **options)


@step
def batch_norm(choose, shape):
    choose.parameter(shape[0]), choose.parameter(shape[0])
    choose.statistic(shape[0]), choose.statistic(shape[0])

    def in_torch(reference, x, gamma, beta, mean, variance):
        if reference.is_training:
            found = x.mean((0, 2, 3)), x.var((0, 2, 3), correction=0)
            for moving, new in zip((mean, variance), found, strict=True):
                moving.lerp_(new.detach(), 0.25)
            mean, variance = found
        scale = gamma / (variance + EPSILON).sqrt()
        return (x - mean[:, None, None]) * scale[:, None, None] + beta[:, None, None]

    return layer("BatchNorm", "batch_norm", in_torch, eps=EPSILON, momentum=0.75, fix_gamma=False)


@step
def layer_norm(choose, shape):
    choose.parameter(shape[2]), choose.parameter(shape[2])
    return layer(
        "LayerNorm",
        "layer_norm",
        lambda _, x, *affine: functional.layer_norm(x, shape[2:], *affine, EPSILON),
        eps=EPSILON,
    )


@step
def activation(choose, shape):
    kind, function = choose(
        [
            ("relu", lambda reference, x: reference.turns_at(x).relu()),
            ("relu", lambda reference, x: reference.turns_at(x).relu()),
            ("tanh", lambda _, x: x.tanh()),
            ("sigmoid", lambda _, x: x.sigmoid()),
            ("softrelu", lambda _, x: functional.softplus(x)),
        ]
    )
    return layer("Activation", "activation", function, act_type=kind)


@step
def rectifier(choose, shape):
    kind = choose(["leaky", "gelu", "elu", "prelu"])
    if kind == "prelu":
        choose.parameter(shape[0])
    function = {
        "leaky": lambda x: functional.leaky_relu(x, 0.25),
        "gelu": functional.gelu,
        "elu": lambda x: functional.elu(x, 0.25),
        "prelu": functional.prelu,
    }[kind]

    def in_torch(reference, x, *slopes):
        return function(reference.turns_at(x), *slopes)

    return layer("LeakyReLU", "leaky_relu", in_torch, act_type=kind)


@step
def softmax(choose, shape):
    name, axis = choose(["softmax", "log_softmax"]), choose([1, 2, -1])
    return layer(name, name, lambda _, x: getattr(x, name)(axis), axis=axis)


def alike(function):
    """For what all three spell the same way. The function gets the module and the arrays."""
    return lambda _, *x: function(torch, *x), function, lambda F, *x: function(F.np, *x)


@step
def elementwise(choose, shape):
    return alike(
        choose(
            [
                lambda m, x: m.sin(x),
                lambda m, x: m.exp(m.tanh(x)),
                lambda m, x: m.sqrt(x * x + 1),
                lambda m, x: 0.5 - x,
                lambda m, x: x / 2,
                lambda m, x: -x,
                lambda m, x: x + x,
            ]
        )
    )


@step
def clip(choose, shape):
    def in_torch(reference, x):
        reference.turns_at(x + 0.5), reference.turns_at(x - 1)
        return x.clip(-0.5, 1)

    return in_torch, lambda F, x: F.clip(x, -0.5, 1), lambda F, x: F.np.clip(x, -0.5, 1)


def _arithmetic(choose, is_elementwise):
    name, symbol = choose(
        [("add", "__add__"), ("add", "__add__"), ("sub", "__sub__"), ("mul", "__mul__")]
    )
    classic = f"{'elemwise' if is_elementwise else 'broadcast'}_{name}"

    def with_operators(_, a, b):
        return getattr(a, symbol)(b)

    return with_operators, lambda F, a, b: getattr(F, classic)(a, b), with_operators


@step
def combination(choose, shape):
    other = choose.earlier(
        lambda other: all(n in (1, m) for n, m in zip(other, shape, strict=True))
    )
    return _arithmetic(choose, other == shape)


@step
def with_parameter(choose, shape):
    choose.parameter(1, *(choose([1, length]) for length in shape))
    return _arithmetic(choose, False)


@step
def concatenation(choose, shape):
    choose.earlier(lambda other: other[1:] == shape[1:])
    return (
        lambda _, *both: torch.cat(both, 1),
        lambda F, *both: F.concat(*both, dim=1),
        lambda F, *both: F.np.concatenate(both, 1),
    )


@step
def part(choose, shape):
    axis = choose([1, 1, 2, 3])
    count = (shape[axis - 1] + 1) // 2
    first = choose([0, shape[axis - 1] - count])
    return (
        lambda _, x: x.narrow(axis, first, count),
        lambda F, x: F.slice_axis(x, axis, first, first + count),
        lambda F, x: x[(slice(None),) * axis + (slice(first, first + count),)],
    )


@step
def transposition(choose, shape):
    order = choose([(0, 1, 3, 2), (0, 3, 1, 2)] if shape[0] <= 16 else [(0, 1, 3, 2)])
    return (
        lambda _, x: x.permute(order),
        lambda F, x: F.transpose(x, order),
        lambda F, x: F.np.transpose(x, order),
    )


@step
def reshape(choose, shape):
    return (lambda _, x: x.reshape((-1, shape[0], shape[2], shape[1])),) * 3


@step
def reduction(choose, shape):
    name, axis = choose(["sum", "mean"]), choose([1, 2, 3])
    in_mxnet = lambda _, x: getattr(x, name)(axis=axis, keepdims=True)  # noqa: E731
    return lambda _, x: getattr(x, name)(axis, keepdim=True), in_mxnet, in_mxnet


@step
def product(choose, shape):
    def in_torch(_, x):
        return x @ x.mT / shape[2]

    def classic(F, x):
        return F.linalg.gemm2(x, x, transpose_b=True) / shape[2]

    return in_torch, classic, lambda F, x: F.npx.batch_dot(x, x, transpose_b=True) / shape[2]


@step
def unchanged(choose, shape):
    return (
        lambda _, x: x.clone(),
        choose([lambda F, x: F.identity(x), lambda F, x: F.Dropout(x, p=0)]),
        lambda F, x: F.np.copy(x),
    )
