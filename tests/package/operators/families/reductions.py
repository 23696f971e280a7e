"""Reductions, searches, running sums and sorting."""

import numpy as np

from operators import ALL_TYPES, FLOATS, UNREGISTERED, Bad, Row, Sample, constant, positive, real

X = real(2, 3, 4)
WITH_NAN = constant([[1, np.nan, 3, np.nan], [2, -1, 5, 5]])
WITH_ZEROS = np.array([[3.0, 0, 2], [0, 0, 5], [1, 2, 3]])
TIES = constant([[1, 0, 1, 2, 0, 2], [0.0, -0.0, 0.0, -1, -1, 4]])
EMPTY = np.zeros((2, 0))
IMAGES = real(3, 16, 33, 31)
# Short and long rows, narrow and wide columns, and axes that are apart.
LARGE = [Sample(IMAGES, axis=axis) for axis in (None, 3, (1, 2, 3), 0, (0, 1, 2), (0, 2), (1, 3))]
LARGE += [Sample(real(17000, 3), axis=0)]
RARE_NANS = [Sample(constant(np.where(abs(IMAGES) > 1.99, np.nan, IMAGES)), axis=a) for a in (1, 3)]
LINES = [Sample(real(40, 1100), axis=1), Sample(IMAGES, axis=3), Sample(IMAGES, axis=1)]
AXES = [Sample(X, axis=-1, keepdims=True), Sample(X, axis=(0, 2)), X]
WIDE = ("float32", "float64")


def ours(name, reference, *samples, types=FLOATS, **options):
    return Row(name, reference, list(samples), types=types, ours=True, **options)


def legacy(function):
    """mx.nd has no arrays without axes, and can name the axes to keep."""

    def reference(x, axis=None, exclude=False, **options):
        if exclude:
            axis = tuple(np.delete(np.arange(x.ndim), axis))
        return np.atleast_1d(function(x, axis=axis, **options))

    return reference


def widened(dtype):
    return "int64" if np.dtype(dtype).kind == "i" else dtype


def in_both(name, *samples, large=(), np_returns=None, **options):
    function, excluding = getattr(np, name), Sample(X, axis=1, exclude=True)
    yield ours(f"nd.{name}", legacy(function), *AXES, excluding, *samples, large=large, **options)
    samples = (*AXES, Sample(X, axis=()), *samples)
    yield ours(f"np.{name}", function, *samples, returns=np_returns, **options)


def norm(x, axis=None, ord=2, keepdims=False):
    return np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def argsort(x, axis=-1, is_ascend=True, dtype=None):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    return np.argsort(ranks if is_ascend else -ranks, axis, kind="stable")


def sort(x, axis=-1, is_ascend=True):
    return np.take_along_axis(
        x.ravel() if axis is None else x, argsort(x, axis, is_ascend), axis or 0
    )


def topk(x, axis=-1, k=1, ret_typ="indices", is_ascend=False, dtype=None):
    places = argsort(x, axis, is_ascend).take(range(k), axis)
    values, mask = np.take_along_axis(x, places, axis), np.zeros_like(x)
    np.put_along_axis(mask, places, 1, axis)
    return dict(indices=places, value=values, both=(values, places), mask=mask)[ret_typ]


def by_method(function):
    def reference(a, q, interpolation="linear", **options):
        return function(a, q, method=interpolation, **options)

    return reference


def cumsum(x, axis=None, dtype=None):
    return np.cumsum(x, axis)


ORDERS = [Sample(X, axis=1, is_ascend=False), X, Sample(X, axis=None)]
ORDERS += [Sample(x, is_ascend=up) for x in (TIES, WITH_NAN) for up in (True, False)]
SEARCHES = [Sample(X, axis=-2), X, *(Sample(x, axis=a) for x in (TIES, WITH_NAN) for a in (0, 1))]
# A float16 total stops growing at 2048.
ONES = constant(np.ones(5000), "float16")
LAST_IS_BEST = np.arange(301) // 300

ROWS = [
    *in_both("sum", large=LARGE, types=(*FLOATS, "int32", "int64"), np_returns=widened),
    *in_both("mean", large=LARGE[:4]),
    *in_both("prod", Sample(WITH_ZEROS, axis=1), types=WIDE),
    *in_both("max", Sample(WITH_NAN, axis=1), Sample(WITH_NAN, axis=0), large=LARGE + RARE_NANS),
    *in_both("min", Sample(WITH_NAN, axis=1)),
    ours("nd.max of integers", legacy(np.max), *AXES, types=ALL_TYPES[3:]),
    ours("nd.nansum", legacy(np.nansum), *AXES, Sample(WITH_NAN, axis=1)),
    ours(
        "nd.nanprod",
        legacy(np.nanprod),
        *AXES,
        Sample(WITH_NAN, axis=1),
        Sample(WITH_ZEROS, axis=1),
        types=WIDE,
    ),
    ours("nd.norm axes", legacy(norm), *AXES, Sample(X, ord=1, axis=1), large=LARGE[:2]),
    ours("nd.norm of large values", legacy(norm), constant([3e30, 4e30]), types=WIDE),
    ours("nd.sum of float16", legacy(np.sum), ONES, types=("float16",)),
    ours(
        "nd.mean of float16",
        legacy(np.mean),
        constant(100 * ONES.values),
        types=("float16",),
    ),
    ours("np.sum exact", np.sum, np.array([2**53, 1]), types=("int64",)),
    ours("np.sum of Booleans", np.sum, X > 0, types=("int64",)),
    ours(
        "np.mean of integers",
        np.mean,
        np.array([2**31 - 1] * 3 + [4], "int32"),
        types=("float32",),
    ),
    *(
        ours(f"np.{name} of nothing", getattr(np, name), Sample(EMPTY, axis=1))
        for name in ("prod", "sum")
    ),
    ours(
        "np.mean of nothing",
        lambda x, axis: np.sum(x, axis) / x.shape[axis],
        Sample(EMPTY, axis=1),
        gradient=lambda heads, x, axis: [x],
    ),
    ours(
        "np.max of nothing",
        np.max,
        Sample(X, axis=0),
        bad=[Bad(Sample(EMPTY, axis=-1), "zero-size")],
    ),
    *(
        ours(
            f"np.{name}",
            getattr(np, name),
            Sample(TIES, axis=0, keepdims=True),
            TIES,
            Sample(EMPTY, axis=1),
            returns="bool",
        )
        for name in ("any", "all")
    ),
    *(
        ours(f"np.{name}", getattr(np, name), *AXES, Sample(X, axis=1, ddof=1), large=LARGE[:2])
        for name in ("var", "std")
    ),
    ours(
        "np.average of integers",
        np.average,
        Sample(np.array([1, 2, 4]), weights=np.array([1, 1, 2])),
        types=("float32",),
    ),
    ours("np.var of integers", np.var, np.array([1, 2, 4]), types=("float32",)),
    ours(
        "nd.moments",
        lambda x, axes, keepdims=False: [f(x, axes, keepdims=keepdims) for f in (np.mean, np.var)],
        Sample(X, axes=(0, 2), keepdims=True),
        Sample(X, axes=(-1,)),
    ),
    Row(
        "np.average",
        np.average,
        [
            Sample(X, axis=1, weights=positive(3)),
            Sample(X, axis=(0, -1), weights=positive(2, 3, 4)),
            Sample(X, axis=-1),
        ],
    ),
    ours(
        "np.percentile",
        by_method(np.percentile),
        Sample(X, 30.0, axis=(0, 2), keepdims=True, interpolation="linear"),
        Sample(X, np.array([10.0, 65.0]), axis=-1),
        *(
            Sample(X, 25.0, axis=1, interpolation=m)
            for m in ("lower", "higher", "midpoint", "nearest")
        ),
        Sample(WITH_NAN, 10.0, axis=1),
        types=WIDE,
        bad=[Bad((X, 101.0), "q.*range"), Bad((X, constant([np.nan])), "q.*range")],
    ),
    ours("np.quantile", by_method(np.quantile), (X, 0.25), types=WIDE),
    *(
        row
        for name in ("argmax", "argmin")
        for row in (
            ours(
                f"nd.{name}",
                legacy(getattr(np, name)),
                *SEARCHES,
                Sample(X, axis=0, keepdims=True),
                large=LINES + RARE_NANS,
            ),
            ours(f"np.{name}", getattr(np, name), *SEARCHES, returns="int64"),
        )
    ),
    ours(
        "np.argmax of bytes",
        np.argmax,
        constant(LAST_IS_BEST),
        types=("uint8", "int8", "bool"),
        returns="int64",
    ),
    ours(
        "nd.argmax of bytes",
        legacy(np.argmax),
        X,
        types=("uint8",),
        bad=[Bad(constant(LAST_IS_BEST), "cannot hold the index 300")],
    ),
    ours("nd.argmax_channel", lambda x: x.argmax(1), X, no_gradient=UNREGISTERED),
    ours(
        "np.cumsum",
        cumsum,
        Sample(X, axis=-2),
        X,
        types=(*FLOATS, "int32", "int64"),
        returns=widened,
        large=LINES,
        bad=[Bad(Sample(X, axis=3), "axis")],
    ),
    ours("nd.cumsum of float16", cumsum, ONES, types=("float16",)),
    ours("nd.sort", sort, *ORDERS, large=LINES),
    ours("np.sort", np.sort, Sample(X, axis=0), types=ALL_TYPES),
    ours("nd.argsort", argsort, *ORDERS, returns="float32", large=LINES),
    ours(
        "np.argsort",
        argsort,
        Sample(np.array([2**53 + 1, 2**53, -1, 2**53] * 40), axis=0),
        types=("int64",),
    ),
    ours(
        "nd.topk",
        topk,
        Sample(X, axis=1, k=2, ret_typ="both", is_ascend=True, dtype="int32"),
        Sample(X, k=3, ret_typ="value"),
        Sample(TIES, axis=0, ret_typ="mask"),
        large=[Sample(real(40, 1100), k=k, ret_typ="both") for k in (5, 200)],
    ),
    ours(
        "nd.topk indices",
        topk,
        Sample(constant(np.tile(TIES.values, 9)), k=3),
        Sample(WITH_NAN, k=3),
        returns="float32",
        bad=[Bad(Sample(constant(LAST_IS_BEST), dtype="uint8"), "cannot hold the index 300")],
    ),
]
