"""Seeded property tests. test_processes.py runs them again on the other instruction sets."""

import mxnet as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from linalg_cases import (
    BATCHED,
    BATCHED_NUMPY,
    DIFFERENTIABLE,
    DTYPES,
    assert_close,
    named,
    over,
    transposed,
    weights_for,
)


def examples(count):
    return settings(max_examples=count, derandomize=True, database=None, deadline=None)


# Mostly no multiple of a vector's width.
batches = st.sampled_from([(), (1,), (3,), (8,), (17,), (5, 7), (2, 1, 3), (67,)])
sizes = st.integers(1, 40)
seeds = st.integers(0, 2**16)


def assert_matches_finite_differences(case, arrays, gradients):
    """Along one random direction for each input."""
    weights = weights_for(case(*case.to_mxnet(arrays)))
    rng, step = np.random.default_rng(2), 1e-6

    def loss(which, change):
        moved = [a + change if i == which else a for i, a in enumerate(arrays)]
        results = case(*case.to_mxnet([np.asarray(a) for a in moved]))
        return sum((w * y.asnumpy()).sum() for w, y in zip(weights, results, strict=True))

    for which, gradient in enumerate(gradients):
        direction = rng.uniform(-1, 1, gradient.shape)
        if case.symmetric:
            direction = direction + transposed(direction)
        slope = (loss(which, step * direction) - loss(which, -step * direction)) / (2 * step)
        terms = gradient * direction
        assert abs(terms.sum() - slope) <= 1e-6 * (1 + np.abs(terms).sum()), (str(case), which)


@over(BATCHED + BATCHED_NUMPY)
@examples(8)
@given(batch=batches, n=sizes, k=sizes, dtype=st.sampled_from(DTYPES), seed=seeds)
def test_results(case, batch, n, k, dtype, seed):
    if case.name == "batch_dot":
        batch = batch or (1,)
    arrays = case.make(batch, n, k, dtype, seed)
    case.check(case(*case.to_mxnet(arrays)), arrays)


@over(DIFFERENTIABLE)
@examples(3)
@given(batch=st.sampled_from([(1,), (19,), (2, 3)]), n=st.integers(1, 20), k=sizes, seed=seeds)
def test_gradients(case, batch, n, k, seed):
    arrays = case.make(batch, n, k, seed=seed)
    requests = ["write"] * len(arrays)
    gradients = case.gradients(arrays, requests, initial=np.nan)
    assert_matches_finite_differences(case, arrays, gradients)
    narrow = case.gradients([a.astype("float32") for a in arrays], requests, initial=np.nan)
    for actual, expected in zip(narrow, gradients, strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize(("batch", "n"), [(1100, 3), (150, 12), (3, 70)])
@over([named(name) for name in dict.fromkeys(c.name for c in BATCHED + BATCHED_NUMPY)])
def test_accumulated_gradients_of_many_or_large_members(case, batch, n):
    arrays = case.make((batch,), n, n + 1)
    added = case.gradients(arrays, ["add"] * len(arrays), initial=10)
    assert_matches_finite_differences(case, arrays, [gradient - 10 for gradient in added])


@examples(60)
@given(
    axes=st.lists(st.tuples(st.sampled_from([0, 2, 3, 17]), st.sampled_from("ab=")), max_size=3),
    matrix=st.tuples(*[st.integers(1, 6)] * 3),
    dropped=st.tuples(st.integers(0, 4), st.integers(0, 4)),
    request=st.sampled_from(["write", "add"]),
)
def test_matmul_broadcasts(axes, matrix, dropped, request):
    m, k, n = matrix
    rng, case = np.random.default_rng(0), named("np.matmul")
    a_batch = [1 if repeated == "a" else length for length, repeated in axes]
    b_batch = [1 if repeated == "b" else length for length, repeated in axes]
    a = rng.random((*a_batch, m, k)[dropped[0] :] or (k,))
    b = rng.random((*b_batch, k, n)[dropped[1] :] if dropped[1] <= len(axes) else (k,))
    with mx.np_shape():
        case.check(case(*case.to_mxnet([a, b])), [a, b])
        initial = 10 if request == "add" else np.nan
        gradients = case.gradients([a, b], [request] * 2, initial=initial)
        gradients = [gradient - np.nan_to_num(initial) for gradient in gradients]
        assert_matches_finite_differences(case, [a, b], gradients)


@over([case for case in BATCHED if case.name in ("linalg.gemm", "linalg.gemm2")])
@pytest.mark.parametrize(("batch", "axis"), [((2, 5), 0), ((2, 5), 1), ((5, 2), -3)])
def test_rows_on_another_axis(case, batch, axis):
    arrays = case.make(batch, 4, 6)
    requests = ["write"] * len(arrays)

    def with_rows_moved(*inputs):
        (result,) = case(*(mx.nd.moveaxis(x, -2, axis) for x in inputs), axis=axis)
        return [mx.nd.moveaxis(result, axis, -2)]

    case.check(with_rows_moved(*case.to_mxnet(arrays)), arrays)
    moved = case.gradients(arrays, requests, run=with_rows_moved)
    for actual, expected in zip(moved, case.gradients(arrays, requests), strict=True):
        assert_close(actual, expected)


def ill_conditioned(n, dtype, symmetric):
    rng = np.random.default_rng(n)
    left, right = np.linalg.qr(rng.standard_normal((2, 37, n, n)))[0]
    spectrum = np.geomspace(1, np.finfo(dtype).eps ** 0.7, n)
    a = (left * spectrum) @ transposed(left if symmetric else right)
    return ((a + transposed(a)) / 2 if symmetric else a).astype(dtype)


def residual(left, right, product):
    """The worst member's error in left @ right = product, in units of the last place."""
    eps = np.finfo(right.dtype).eps
    left, right = left.astype(np.longdouble), right.astype(np.longdouble)
    size = np.abs(left).max((1, 2)) * np.abs(right).max((1, 2))
    return (np.abs(left @ right - product).max((1, 2)) / size).max() / eps


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [2, 5, 12, 31, 48])
def test_ill_conditioned_residuals_stay_within_ten_times_lapacks(n, dtype):
    # NumPy factorises in float64 whatever it is given, so float32 residuals are compared, in units
    # of the last place, with those of an equally hard float64 problem.
    def residuals(linalg, dtype):
        a, definite = ill_conditioned(n, dtype, False), ill_conditioned(n, dtype, True)
        b = a @ np.ones((n, 3), dtype)
        factor, inverse = linalg("cholesky", definite), linalg("inv", a)
        return [
            residual(factor, transposed(factor), definite),
            residual(a, linalg("solve", a, b), b),
            # An inverse is accurate from one side only, and LAPACK's routines differ in which.
            min(residual(a, inverse, np.eye(n)), residual(inverse, a, np.eye(n))),
        ]

    def ours(name, *arrays):
        case = named(f"np.linalg.{name}")
        return case(*case.to_mxnet(arrays))[0].asnumpy()

    lapacks = residuals(lambda name, *arrays: getattr(np.linalg, name)(*arrays), "float64")
    np.testing.assert_array_less(residuals(ours, dtype), 10 * np.array(lapacks))


@over(BATCHED + BATCHED_NUMPY)
def test_a_nan_member_leaves_the_others_alone(case):
    arrays = case.make((19,), 6, 4)
    clean = case(*case.to_mxnet(arrays))
    arrays[0][7] = np.nan
    outputs = case(*case.to_mxnet(arrays))
    if case.name == "linalg.syevd":
        try:
            mx.nd.waitall()
        except mx.MXNetError as error:  # LAPACK may report that it did not converge
            assert "batch index 7 " in str(error)
            return
    for got, expected in zip(outputs, clean, strict=True):
        assert_close(np.delete(got.asnumpy(), 7, 0), np.delete(expected.asnumpy(), 7, 0))
    assert np.isnan(outputs[-1].asnumpy()[7]).any()
