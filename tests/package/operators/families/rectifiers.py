"""The kinds of LeakyReLU, and dropout."""

import math

import numpy as np

from operators import FLOATS, Bad, Row, Sample, real

from ._layers import along, with_npx

erfc = np.vectorize(math.erfc, otypes=[float])


def leaky_relu(x, gamma=None, act_type="leaky", slope=0.25):
    if act_type == "gelu":
        return x * erfc(-x / math.sqrt(2)) / 2
    if act_type == "selu":
        return 1.0507009873554805 * leaky_relu(x, act_type="elu", slope=1.6732632423543772)
    if act_type == "prelu":
        slope = along(gamma, min(1, x.ndim - 1), x.ndim)
    return np.where(x > 0, x, slope * (np.expm1(x) if act_type == "elu" else x))


def kind(act_type, *extra, **keywords):
    return Row(
        f"nd.LeakyReLU {act_type}",
        leaky_relu,
        [Sample(x, act_type=act_type, **keywords) for x in (real(3, 7, low=-5, high=5), *extra)],
        types=FLOATS,
        large=[Sample(real(2, 16, 33, 35, low=-4, high=4), act_type=act_type, **keywords)],
        ours=True,
    )


def prelu(shape, slopes):
    return Sample(real(*shape), real(slopes), act_type="prelu")


def has_slopes_between(results, x, act_type, lower_bound, upper_bound):
    y, slopes = results
    inside = (slopes >= lower_bound) & (slopes <= upper_bound)
    return inside.all() and np.allclose(y, np.where(x > 0, x, x * slopes), rtol=1e-2)


def is_dropped_or_scaled(results, x, p, axes=(), mode="training"):
    """Along `axes`, all values share their fate."""
    factor = results[0] / x
    is_kept = factor != 0
    is_shared = (is_kept.all(axes or ()) == is_kept.any(axes or ())).all()
    return is_shared and 0 < is_kept.mean() < 1 and np.allclose(factor[is_kept], 1 / (1 - p), 1e-2)


def dropout_gradient(heads, x, p, **keywords):
    """Dropout is linear, so its gradient is what the same mask makes of the head."""
    import mxnet as mx

    mx.random.seed(1)
    with mx.autograd.train_mode():
        return [mx.nd.Dropout(mx.nd.array(heads[0]), p=p, **keywords).asnumpy()]


ROWS = [
    *with_npx(kind("leaky", slope=0.125), "leaky_relu"),
    kind("elu", slope=0.5),
    kind("selu"),
    kind("gelu"),
    Row(
        "nd.LeakyReLU negative slope",
        leaky_relu,
        [Sample(real(3, 4), slope=-0.5), Sample(real(3, 4), act_type="elu", slope=-0.5)],
    ),
    Row(
        "nd.LeakyReLU prelu",
        leaky_relu,
        [prelu((2, 3, 4, 5), 3), prelu((5, 19), 19), prelu((2, 3, 4), 1), prelu((5,), 5)],
        types=FLOATS,
        large=[prelu((2, 32, 23, 25), 32), prelu((1, 2, 70, 70), 2)],
        ours=True,
    ),
    Row(
        "nd.LeakyReLU rrelu",
        None,
        [Sample(real(3, 7), act_type="rrelu", lower_bound=0.125, upper_bound=0.5)],
        holds=has_slopes_between,
        random=True,
    ),
    *with_npx(
        Row(
            "nd.Dropout",
            None,
            [
                Sample(real(4, 9), p=0.25, mode="always"),
                Sample(real(4, 3, 5), p=0.5, axes=(-1,), mode="always"),
                Sample(real(4, 3, 5), p=0.5, axes=(1,), mode="always"),
            ],
            types=("float32",),
            holds=is_dropped_or_scaled,
            gradient=dropout_gradient,
            random=True,
            large=[Sample(real(2, 16, 50, 51), p=0.25, mode="always")],
            bad=[Bad(Sample(real(2, 3), axes=(2,)), "axes")],
            ours=True,
        ),
        "dropout",
    ),
    Row("nd.Dropout of nothing", lambda x, p: x, [Sample(real(2, 3), p=0.0)], types=FLOATS),
]
