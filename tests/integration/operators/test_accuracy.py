"""The errors of the vector functions and of long sums, against wider arithmetic."""

import math

import mxnet as mx
import numpy as np
import pytest
from operators.harness import platforms
from scipy import special

pytestmark = pytest.mark.skipif(not platforms.OUR_OPERATORS, reason="these are our kernels' bounds")
both_types = pytest.mark.parametrize("dtype", ["float32", "float64"])

SPECIAL = [0.0, 1, 0.5, 2, 3, 1.5, 2.5, np.inf, np.nan]
NAMES = """exp expm1 log log2 log10 log1p sqrt cbrt reciprocal sin cos tan arcsin arccos arctan
sinh cosh tanh arcsinh arccosh arctanh degrees radians floor ceil trunc rint"""
UNARY = {name: (getattr(mx.np, name), getattr(np, name)) for name in NAMES.split()} | {
    "erf": (mx.npx.erf, lambda x: special.erf(x.astype("float64"))),
    "sigmoid": (mx.npx.sigmoid, special.expit),
    "softplus": (lambda x: mx.npx.activation(x, "softrelu"), lambda x: np.logaddexp(x, 0)),
    "rsqrt": (lambda x: mx.nd.rsqrt(x.as_nd_ndarray()), lambda x: 1 / np.sqrt(x)),
    "rcbrt": (lambda x: mx.nd.rcbrt(x.as_nd_ndarray()), lambda x: 1 / np.cbrt(x)),
}


def with_both_signs(values, dtype):
    values = np.array(values, dtype)
    return np.concatenate([values, -values])


def arguments(dtype):
    """Every binade, the usual ranges, and the neighbours of zeros, poles and overflow."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    spread = np.exp2(rng.uniform(np.log2(limits.smallest_subnormal), np.log2(limits.max), 4000))
    usual = [rng.uniform(0, high, 3000) for high in (0.7, 1.5, 4, 60, 110, 750, 1e5)]
    near_one = 1 + np.exp2(-rng.uniform(1, limits.nmant, 500)) * rng.choice([-1, 1], 500)
    turns = np.pi / 2 * np.concatenate([np.arange(1, 300), rng.integers(300, 10**6, 300)])
    edges = [*SPECIAL, limits.max, limits.tiny, limits.smallest_subnormal]
    return with_both_signs(np.concatenate([spread, *usual, near_one, turns, edges]), dtype)


def assert_within_4_ulp(function, reference, *arrays):
    dtype = arrays[0].dtype
    got = function(*(mx.np.array(x, dtype) for x in arrays)).asnumpy()
    with np.errstate(all="ignore"):
        exact = reference(*(x.astype(np.longdouble) for x in arrays))
        rounded = exact.astype(dtype)
        errors = abs(got - exact) / np.spacing(
            np.minimum(abs(rounded), np.finfo(dtype).max / 2 * 1.5)
        )
    is_special = ~np.isfinite(rounded) | (exact == 0)
    agrees = ((got == rounded) & (np.signbit(got) == np.signbit(rounded))) | (
        np.isnan(got) & np.isnan(rounded)
    )
    errors = np.where(is_special, np.where(agrees, 0, np.inf), np.nan_to_num(errors, nan=np.inf))
    worst = np.argsort(-errors)[:4]
    report = [([float(x[i]) for x in arrays], float(got[i]), float(errors[i])) for i in worst]
    assert errors.max() <= 4, f"{(errors > 4).sum()} are off: {report}"


@both_types
@pytest.mark.parametrize("name", UNARY)
def test_function_of_one_array(name, dtype):
    values = arguments(dtype)
    # Some functions take a shorter way if all the lanes of a vector are small.
    assert_within_4_ulp(*UNARY[name], np.concatenate([values, np.sort(values)]))


def test_log_gamma():
    def reference(x):
        return np.where(np.isinf(x), np.inf, special.gammaln(x.astype("float64")))

    assert_within_4_ulp(mx.npx.gammaln, reference, arguments("float32"))


@both_types
@pytest.mark.parametrize("name", ["power", "hypot", "arctan2", "mod", "copysign"])
def test_function_of_two_arrays(name, dtype):
    values, edges = arguments(dtype), with_both_signs(SPECIAL, dtype)
    others = np.random.default_rng(1).permutation(values)
    a = np.concatenate([values, values, np.tile(edges, edges.size)])
    b = np.concatenate([others, np.roll(values, 1), np.repeat(edges, edges.size)])
    assert_within_4_ulp(getattr(mx.np, name), getattr(np, name), a, b)


@both_types
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.5])
def test_power_of_a_number(exponent, dtype):
    def reference(x):
        return np.power(x, np.full_like(x, exponent))

    assert_within_4_ulp(lambda x: x**exponent, reference, arguments(dtype))


@both_types
@pytest.mark.parametrize(("shape", "axis"), [((2, 300001), 1), ((200001, 3), 0), ((3001, 200), 0)])
def test_long_sums_are_within_one_ulp(shape, axis, dtype):
    values = np.random.default_rng(0).uniform(0, 1, shape).astype(dtype)
    exact = np.apply_along_axis(math.fsum, axis, values)
    got = mx.nd.array(values, dtype=dtype).sum(axis).asnumpy()
    np.testing.assert_array_max_ulp(got, exact.astype(dtype), 1)


@both_types
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sums_keep_infinities(axis, dtype):
    values = np.ones((300, 70), dtype)
    values[5, 3] = np.inf
    got = mx.np.array(values, dtype).sum(axis).asnumpy()
    np.testing.assert_array_equal(got, values.sum(axis))


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_are_exact_where_the_stock_ones_are_in_double_precision(axis, monkeypatch):
    values = np.random.default_rng(0).choice([-(2.0**30), 1, 2.0**30], (300, 300))
    expected = values.sum(axis).astype("float32")
    np.testing.assert_array_equal(mx.np.array(values, "float32").sum(axis).asnumpy(), expected)
    monkeypatch.setenv("MXNET_SAFE_ACCUMULATION", "1")
    np.testing.assert_array_equal(mx.nd.array(values).sum(axis).asnumpy(), expected)


@both_types
@pytest.mark.parametrize("fold", ["max", "min", "sum"])
@pytest.mark.parametrize("specials", [[np.nan], [np.inf], [-np.inf], [np.inf, -np.inf]])
def test_a_special_value_counts_at_every_place_of_a_row(fold, specials, dtype):
    values = np.random.default_rng(0).integers(-99, 99, (150, 150)).astype(dtype)
    for shift, value in enumerate(specials):
        values[np.arange(150), np.arange(150) - 40 * shift] = value
    with np.errstate(invalid="ignore"):
        expected = getattr(values, fold)(1)
    got = getattr(mx.nd.array(values, dtype=dtype), fold)(1)
    np.testing.assert_array_equal(got.asnumpy(), expected)


def test_broadcast_beyond_2_to_the_30_values():
    batch = mx.nd.ones((2**24 + 1, 8, 8), dtype="int8")
    batch += mx.nd.eye(8, dtype="int8")
    for member in (0, 2**24):
        np.testing.assert_array_equal(batch[member].asnumpy(), 1 + np.eye(8))
