"""Functions of one array, activations and casts."""

import math
from statistics import NormalDist

import numpy as np

from operators import ALL_TYPES, FLOATS, Accuracy, Row, Sample, constant, positive, real

SIGNED = (*FLOATS, "int32", "int64", "int8")
ANY, POSITIVE = real(2, 3), positive(2, 3)
FRACTION, ABOVE_ONE = real(2, 3, low=-0.9, high=0.9), real(2, 3, low=1.2, high=3)
LARGE = real(3, 16, 33, 31)
HALVES = constant([-2.5, -1.5, -0.5, -0.2, 0.5, 1.5, 2.5, 2.7])
SPECIAL = constant([np.nan, -np.inf, np.inf, 0, -1.5])
LONG = np.array([2**53 + 1, -(2**40) - 3, 0])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softsign(x):
    return x / (1 + abs(x))


def relu(x):
    return np.maximum(x, 0)


def round_half_away(x):
    return np.sign(x) * np.floor(abs(x) + 0.5)


def smooth_l1(x, scalar):
    return np.where(abs(x) > scalar**-2, abs(x) - 0.5 * scalar**-2, 0.5 * (scalar * x) ** 2)


def erfinv(x):
    return np.vectorize(NormalDist().inv_cdf, otypes="d")((x + 1) / 2) / math.sqrt(2)


ACTIVATIONS = {
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softrelu": lambda x: np.logaddexp(x, 0),
    "softsign": softsign,
}

# These have one name in mx.nd, mx.np and NumPy.
FRACTIONAL = {
    **dict.fromkeys(["exp", "expm1", "sin", "cos", "arctan", "sinh", "cosh", "tanh"], ANY),
    **dict.fromkeys(["arcsinh", "degrees", "radians", "cbrt"], ANY),
    **dict.fromkeys(["sqrt", "log", "log2", "log10", "log1p"], POSITIVE),
    **dict.fromkeys(["tan", "arcsin", "arccos", "arctanh"], FRACTION),
    "arccosh": ABOVE_ONE,
}


def ours(name, reference, *samples, types=FLOATS, **options):
    return Row(name, reference, list(samples), types=types, ours=True, **options)


def exact(name, reference, sample, **options):
    return ours(f"{name} exact", reference, sample, types=("int64",), **options)


def in_both(name, *samples, **options):
    return [ours(f"{m}.{name}", getattr(np, name), *samples, **options) for m in ("nd", "np")]


def cast_row(name, to, **options):
    def reference(x, dtype):
        return x.astype(dtype)

    # A cast hands its result's gradient on, even where that is an integer.
    options |= dict(returns=to, gradient=lambda heads, x, dtype: [heads[0]])
    return ours(f"{name} to {to}", reference, Sample(POSITIVE, dtype=to), **options)


STRAIGHT_THROUGH = dict(
    gradient=lambda heads, x: [heads[0]], skip={"second": "its gradient is no derivative"}
)
ROWS = [
    *(row for name, sample in FRACTIONAL.items() for row in in_both(name, sample)),
    *(
        row
        for name in ("negative", "abs", "square", "sign")
        for row in in_both(name, ANY, types=SIGNED)
    ),
    *(
        row
        for name in ("floor", "ceil", "trunc", "fix")
        for row in in_both(name, ANY, HALVES, types=("float32", "float64", "int32"))
    ),
    *in_both("reciprocal", ANY),
    ours("np.sqrt of integers", np.sqrt, np.array([2, 7]), types=("float32",)),
    ours("np.sign special", np.sign, SPECIAL),
    exact("np.negative", np.negative, LONG),
    exact("np.abs", np.abs, LONG),
    exact("nd.floor", lambda x: x, LONG),
    ours("nd.round", round_half_away, ANY, HALVES),
    ours("nd.rint", lambda x: np.ceil(x - 0.5), ANY, HALVES),
    ours("np.rint", np.rint, ANY, HALVES),
    Row("np.around", np.around, [Sample(ANY, decimals=1), Sample(HALVES, decimals=0)]),
    ours("nd.rsqrt", lambda x: x**-0.5, POSITIVE),
    ours("nd.rcbrt", lambda x: 1 / np.cbrt(x), ANY),
    ours("nd.erf", np.vectorize(math.erf, otypes="d"), ANY, large=[LARGE]),
    Row("nd.erfinv", erfinv, [FRACTION], accuracy=Accuracy("rounded", "it takes two Newton steps")),
    Row("nd.gamma", np.vectorize(math.gamma, otypes="d"), [POSITIVE]),
    Row("nd.gammaln", np.vectorize(math.lgamma, otypes="d"), [POSITIVE]),
    ours("nd.sigmoid", sigmoid, ANY, large=[LARGE]),
    ours("npx.sigmoid", sigmoid, ANY),
    ours("nd.relu", relu, ANY, SPECIAL, large=[LARGE]),
    ours("npx.relu", relu, ANY, SPECIAL),
    ours("nd.softsign", softsign, ANY),
    *(
        ours(
            f"nd.Activation {kind}",
            lambda x, act_type: ACTIVATIONS[act_type](x),
            Sample(ANY, act_type=kind),
            Sample(constant([np.nan, -20, 20]), act_type=kind),
            large=[Sample(LARGE, act_type=kind)],
        )
        for kind in ACTIVATIONS
    ),
    ours(
        "nd.hard_sigmoid",
        lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
        Sample(ANY, alpha=0.5, beta=0.25),
        ANY,
        accuracy=Accuracy("rounded", "its default slope is kept in float32"),
    ),
    ours("nd.smooth_l1", smooth_l1, Sample(ANY, scalar=1.0), Sample(ANY, scalar=2.0)),
    ours(
        "nd.clip",
        lambda x, a_min, a_max: np.clip(x, a_min, a_max),
        Sample(ANY, a_min=0, a_max=1),
        types=ALL_TYPES,
        large=[Sample(LARGE, a_min=0, a_max=1)],
    ),
    ours("nd.sign of NaN", np.sign, SPECIAL),
    ours("np.clip", np.clip, (ANY, -1, 1), (SPECIAL, None, 1)),
    exact("np.clip", np.clip, (LONG, -100000001, 2**40 + 1)),
    ours("nd.logical_not", lambda x: 1.0 * (x == 0), SPECIAL),
    *(
        ours(f"np.{name}", getattr(np, name), SPECIAL, returns="bool")
        for name in ("logical_not", "isnan", "isinf", "isfinite", "isposinf", "isneginf")
    ),
    Row("np.bitwise_not", np.bitwise_not, [ANY], types=("int32", "int64", "bool")),
    Row(
        "np.nan_to_num",
        np.nan_to_num,
        [Sample(x, nan=1.0, posinf=2.0, neginf=-3.0) for x in (ANY, SPECIAL)],
    ),
    Row(
        "nd.contrib.quadratic",
        lambda x, a, b, c: a * x**2 + b * x + c,
        [Sample(ANY, a=2.0, b=-1.0, c=0.5)],
    ),
    Row(
        "nd.contrib.gradientmultiplier",
        lambda x, scalar: x,
        [Sample(ANY, scalar=-2.0)],
        gradient=lambda heads, x, scalar: [heads[0] * scalar],
    ),
    Row("nd.contrib.round_ste", round_half_away, [ANY], **STRAIGHT_THROUGH),
    Row("nd.contrib.sign_ste", np.sign, [ANY], **STRAIGHT_THROUGH),
    cast_row("nd.cast", "float64", types=ALL_TYPES),
    cast_row("nd.cast", "float16"),
    *(cast_row("nd.cast", to, types=ALL_TYPES) for to in ("int32", "uint8")),
    *(cast_row("nd.amp_cast", to, types=("float32", "float16")) for to in ("float16", "float64")),
    ours(
        "nd.amp_multicast",
        lambda a, b, num_outputs: (a, b),
        Sample(ANY, constant([1, 2], "float16"), num_outputs=2),
        types=("float32", "float64"),
    ),
]
