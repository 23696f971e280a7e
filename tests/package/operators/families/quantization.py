"""Quantized operators. An integer array comes with the least and greatest values it stands for."""

import numpy as np

from operators import Bad, Known, Row, Sample, constant, indices, positive, real

STEPS = {"int8": 127, "uint8": 255, "int32": 2**31 - 1}


def floats(values):
    return constant(np.atleast_1d(values), "float32")


def signed(*shape, seed=0):
    return indices(real(*shape, low=-127, high=127, seed=seed).round(), "int8")


def unsigned(*shape):
    return indices(real(*shape, low=0, high=255).round(), "uint8")


# With these ranges one step is 1/64.
SIGNED, UNSIGNED = (floats(-127 / 64), floats(127 / 64)), (floats(0.0), floats(255 / 64))


def meaning(values, low=None, high=None):
    if low is None:
        return values
    return values * max(abs(low[0]), abs(high[0])) / STEPS[values.dtype.name]


def quantized(name, reference, samples, within=0.01, **options):
    """`within` is the error allowed, as a fraction of the largest value."""

    def holds(results, *args, **kwargs):
        got, wanted = meaning(*results), reference(*args, **kwargs)
        return got.shape == wanted.shape and abs(got - wanted).max() <= within * abs(wanted).max()

    return Row(f"nd.{name}", None, samples, holds=holds, types=("float32",), **options)


def asymmetric(x, min_calib_range=None, max_calib_range=None):
    low, high = (
        (x.min(), x.max()) if min_calib_range is None else (min_calib_range, max_calib_range)
    )
    scale = 255 / (high - low)
    return np.round((x - low) * scale).clip(0, 255), [scale], [-low * scale]


def batch_norm(x, gamma, beta, mean, variance, *_, eps, **options):
    scaled = (x.transpose(0, 2, 3, 1) / 64 - mean) / np.sqrt(variance + eps)
    return (scaled * gamma + beta).transpose(0, 3, 1, 2)


def convolution(x, weight, bias, *_, **options):
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], (2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, weight) / 64**2 + bias[:, None, None] / 64


def pooling(x, *_, pool_type, **options):
    windows = x.reshape(*x.shape[:2], 2, 2, 2, 2) / 64
    return (windows.max if pool_type == "max" else windows.mean)((3, 5))


def lstm(x, parameters, hidden, cell, scale, shift, state_size, **options):
    size, outputs = 4 * state_size, []
    weight, recurrent, bias = np.split(parameters, np.cumsum([x.shape[2], state_size]) * size)
    hidden, cell = hidden[0], cell[0]
    for step in (x - shift) / scale:
        gates = step @ weight.reshape(size, -1).T + hidden @ recurrent.reshape(size, -1).T
        enter, keep, new, show = np.split(gates + bias.reshape(2, -1).sum(0), 4, 1)
        cell = cell / (1 + np.exp(-keep)) + np.tanh(new) / (1 + np.exp(-enter))
        outputs.append(hidden := np.tanh(cell) / (1 + np.exp(-show)))
    return np.stack(outputs)


def calibrated(min_calib_range, max_calib_range):
    return locals()


def clipped(x, min_calib_range=-np.inf, max_calib_range=np.inf, **_):
    return x.clip(min_calib_range, max_calib_range)


REAL, POSITIVE = floats(real(2, 3, 4, 4)), floats(positive(2, 3, 4, 4))
SEQUENCE = floats(real(3, 2, 4))
EDGES = np.linspace(-8, 8, 66)
# A bell, and one far outlier.
HISTOGRAM = np.round(1000 * np.exp(-2 * ((EDGES[1:] + EDGES[:-1]) / 2) ** 2)) + np.eye(65)[-1]

ROWS = [
    quantized(
        "contrib.quantize",
        lambda x, *_, out_type: x,
        [Sample(REAL, *SIGNED, out_type="int8"), Sample(POSITIVE, *UNSIGNED, out_type="uint8")],
    ),
    quantized(
        "contrib.quantize_v2",
        clipped,
        [
            Sample(REAL, out_type="int8"),
            Sample(REAL, out_type="auto", **calibrated(-1.0, 1.0)),
            Sample(POSITIVE, out_type="auto", **calibrated(0.0, 1.5)),
        ],
    ),
    Row(
        "nd.contrib.quantize_asym",
        asymmetric,
        [SEQUENCE, Sample(SEQUENCE, **calibrated(-1.0, 1.5))],
        bad=[Bad(REAL, "quantize_asym.*data")],
        types=("float32",),
    ),
    quantized(
        "contrib.dequantize",
        lambda x, *_, out_type: x / 64,
        [
            Sample(signed(2, 3), *SIGNED, out_type="float32"),
            Sample(unsigned(2, 3), *UNSIGNED, out_type="float32"),
        ],
    ),
    quantized(
        "contrib.requantize",
        lambda x, *_, **options: clipped(x * 4 / 2**31, **options),
        [
            Sample(indices(real(2, 3) * 2**29), floats(-4.0), floats(4.0), **options)
            for options in ({}, calibrated(-1.0, 1.0))
        ],
    ),
    quantized(
        "contrib.quantized_act",
        lambda x, *_, act_type: x.clip(0) / 64,
        [Sample(signed(2, 3, 2, 2), *SIGNED, act_type="relu")],
    ),
    quantized(
        "contrib.quantized_flatten",
        lambda x, *_: x.reshape(2, -1) / 64,
        [(signed(2, 3, 2, 2), *SIGNED)],
    ),
    quantized(
        "contrib.quantized_pooling",
        pooling,
        [
            Sample(signed(1, 2, 4, 4), *SIGNED, kernel=(2, 2), stride=(2, 2), pool_type=kind)
            for kind in ("max", "avg")
        ],
    ),
    quantized(
        "contrib.quantized_concat",
        lambda a, b, *_, num_args, dim: np.concatenate([a / 64, b / 127], dim),
        [
            Sample(
                signed(2, 3, 2, 2),
                signed(2, 1, 2, 2),
                *SIGNED,
                floats(-1.0),
                floats(1.0),
                num_args=2,
                dim=1,
            )
        ],
    ),
    *(
        quantized(
            f"contrib.quantized_elemwise_{name}",
            lambda a, b, *_, function=function, **options: function(a / 64, b / 64),
            [
                Sample(signed(2, 3), signed(2, 3, seed=1), *SIGNED, *SIGNED, **options)
                for options in ({}, calibrated(-4.0, 4.0))
            ],
            within=0.03,
        )
        for name, function in (("add", np.add), ("mul", np.multiply))
    ),
    quantized(
        "contrib.quantized_elemwise_add of int8 and uint8",
        lambda a, b, *_: a / 64 + b / 64,
        [
            Sample(signed(2, 3), unsigned(2, 3), *SIGNED, *UNSIGNED),
            Sample(unsigned(2, 3), signed(2, 3), *UNSIGNED, *SIGNED),
        ],
    ),
    quantized(
        "contrib.quantized_embedding",
        lambda rows, weight, *_, **sizes: weight[rows.astype(int)] / 64,
        [Sample(floats([2.0, 0]), signed(4, 3), *SIGNED, input_dim=4, output_dim=3)],
    ),
    quantized(
        "contrib.quantized_batch_norm",
        batch_norm,
        [
            Sample(
                signed(2, 3, 2, 2),
                *map(floats, (positive(3), real(3), real(3, seed=1) / 4, positive(3, seed=1))),
                *SIGNED,
                eps=0.001,
                fix_gamma=False,
                **calibrated(-8.0, 8.0),
            )
        ],
        within=0.03,
    ),
    # Small weights, since processors without VNNI add pairs of products in 16 bits.
    quantized(
        "contrib.quantized_conv",
        convolution,
        [
            Sample(
                data(1, 4, 3, 3),
                indices(signed(4, 4, 2, 2).values // 2, "int8"),
                signed(4),
                *data_range,
                *SIGNED,
                *SIGNED,
                kernel=(2, 2),
                stride=(1, 1),
                num_filter=4,
            )
            for data, data_range in ((unsigned, UNSIGNED), (signed, SIGNED))
        ],
    ),
    quantized(
        "contrib.quantized_fully_connected",
        lambda x, weight, bias, *_, num_hidden: x @ weight.T / 64**2 + bias / 64,
        [
            Sample(
                unsigned(2, 4),
                indices(signed(3, 4).values // 2, "int8"),
                signed(3),
                *UNSIGNED,
                *SIGNED,
                *SIGNED,
                num_hidden=3,
            )
        ],
    ),
    quantized(
        "contrib.quantized_rnn",
        lstm,
        [
            Sample(
                indices(unsigned(3, 2, 4).values // 2, "uint8"),
                *map(floats, (real(160) / 4, real(1, 2, 4) / 4, real(1, 2, 4, seed=1), 63.0, 64.0)),
                state_size=4,
                num_layers=1,
                mode="lstm",
            )
        ],
        within=0.1,
        no_symbol="its symbol misnames two inputs",
        known={
            "*": Known("oneDNN refuses it there", on=("vnni", "arm"), may_raise=True),
            "blocked": Known("it refuses a state that a convolution made", may_raise=True),
        },
    ),
    Row(
        "nd.contrib.calibrate_entropy",
        None,
        [Sample(floats(HISTOGRAM), floats(EDGES), num_quantized_bins=15)],
        holds=lambda results, *_, **bins: 1 < results[0] < 8 and 0 <= results[1] < 0.1,
        types=("float32",),
    ),
]
