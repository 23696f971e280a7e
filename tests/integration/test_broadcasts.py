"""Broadcasts and reductions of random shapes, with rows on both sides of the kernels' steps.

Small whole numbers keep every sum exact.
"""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, nd

LENGTHS = (1, 2, 5, 16, 33, 96, 101, 128, 1030)
seeds = pytest.mark.parametrize("seed", range(4))


def random_shape(rng):
    while np.prod(shape := rng.choice(LENGTHS, rng.integers(1, 5)), dtype=float) > 3e5:
        pass
    return tuple(shape.tolist())


def whole_numbers(rng, shape, dtype="float32"):
    return rng.integers(-3, 4, shape).astype(dtype)


def thinned(rng, shape):
    return tuple(length if rng.random() < 0.6 else 1 for length in shape)


def summed_to(values, shape):
    return values.sum(tuple(np.flatnonzero(np.equal(shape, 1))), keepdims=True)


def gradients(function, heads, *values):
    arrays = [nd.array(x, dtype=x.dtype) for x in values]
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        result = function(*arrays)
    result.backward(nd.array(heads, dtype=heads.dtype))
    return result.asnumpy(), *(array.grad.asnumpy() for array in arrays)


@seeds
def test_arithmetic_and_its_gradients(seed):
    rng, dtype = np.random.default_rng(seed), ("float32", "float64")[seed % 2]
    for _ in range(40):
        full = random_shape(rng)
        shapes = [thinned(rng, full) if rng.random() < 0.6 else full for _ in range(2)]
        a, b = (whole_numbers(rng, shape, dtype) for shape in shapes)
        heads = whole_numbers(rng, (a * b).shape, dtype)
        for function, expected in (
            (nd.broadcast_mul, (a * b, heads * b, heads * a)),
            (nd.broadcast_sub, (a - b, heads, -heads)),
        ):
            result, of_a, of_b = gradients(function, heads, a, b)
            assert np.array_equal(result, expected[0]), shapes
            assert np.array_equal(of_a, summed_to(expected[1], a.shape)), shapes
            assert np.array_equal(of_b, summed_to(expected[2], b.shape)), shapes
        updated = nd.array(heads, dtype=dtype)
        updated += nd.array(b, dtype=dtype)
        assert np.array_equal(updated.asnumpy(), heads + b), shapes


@seeds
def test_extremes_keep_nan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        values = rng.standard_normal(random_shape(rng)).astype("float32")
        values.flat[rng.integers(0, values.size, 6)] = [np.nan, np.inf, -np.inf] * 2
        axis = int(rng.integers(values.ndim))
        for name in ("max", "min"):
            found = getattr(nd, name)(nd.array(values), axis=axis, keepdims=True).asnumpy()
            np.testing.assert_array_equal(found, getattr(np, name)(values, axis, keepdims=True))


@seeds
def test_gradients_of_repeated_values(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        full = random_shape(rng)
        few = whole_numbers(rng, thinned(rng, full))
        axis = int(rng.integers(few.ndim))
        reps = tuple(rng.integers(1, 3, rng.integers(1, 6)).tolist())
        for name, arguments in ("broadcast_to", [full]), ("tile", [reps]), ("repeat", [3, axis]):
            origins = getattr(np, name)(np.arange(few.size).reshape(few.shape), *arguments)
            heads = whole_numbers(rng, origins.shape)
            function = getattr(mx.nd, name)
            _, found = gradients(lambda x, f=function, given=arguments: f(x, *given), heads, few)
            expected = np.bincount(origins.ravel(), heads.ravel())
            assert np.array_equal(found.ravel(), expected), (name, few.shape, arguments)
