"""What users see of the bridge: the same behaviour on every BLAS."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd

ITERATIVE = ["svd", "pinv", "eig", "eigvals", "eigh", "eigvalsh"]


def decompose(name, matrices):
    result = getattr(mx.np.linalg, name)(mx.np.array(matrices, dtype=matrices.dtype))
    return [part.asnumpy() for part in (result if isinstance(result, list | tuple) else [result])]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ITERATIVE)
def test_a_non_finite_member_gives_nan_and_spares_the_batch(name, dtype, capfd):
    for n in 2, 3, 30:
        root = np.random.default_rng(n).standard_normal((n, n))
        batch = np.stack([root + root.T] * 4).astype(dtype)
        batch[1:, -1, 0] = batch[1:, 0, -1] = np.nan, np.inf, -np.inf
        for part, alone in zip(decompose(name, batch), decompose(name, batch[:1]), strict=True):
            np.testing.assert_allclose(part[0], alone[0], atol=1e-3)
            assert np.isnan(part[1:]).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pinv_of_every_small_shape(dtype):
    random = np.random.default_rng(0)
    for shape in [(m, n) for m in (1, 2, 3, 6, 20) for n in (1, 2, 3, 5, 21)]:
        matrix = (random.random(shape) + 3 * np.eye(*shape)).astype(dtype)
        np.testing.assert_allclose(decompose("pinv", matrix)[0], np.linalg.pinv(matrix), atol=1e-4)


def solve_and_multiply(seed):
    """Large enough that the BLAS starts its threads."""
    matrix = np.random.default_rng(seed).random((160, 160)) + 160 * np.eye(160)
    a = nd.array(matrix, dtype="float64")
    product = nd.dot(nd.linalg.inverse(a), a).asnumpy()
    return np.allclose(product @ matrix, matrix)


def test_python_threads_share_the_blas_with_numpy():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(solve_and_multiply, range(8)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
@pytest.mark.skipif("MXNET_TEST_EMULATED" in os.environ, reason="qemu cannot fork with threads")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_the_blas_after_its_parent():
    assert solve_and_multiply(0)
    if (child := os.fork()) == 0:
        right = False
        try:
            signal.alarm(60)
            right = solve_and_multiply(1)
        finally:
            os._exit(0 if right else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert solve_and_multiply(2)
