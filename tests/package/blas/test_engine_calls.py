"""What users see of the bridge: the same behaviour on every BLAS."""

from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from blas_support import run_python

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


def test_python_threads_and_forked_children_share_the_blas_with_numpy():
    result = run_python(Path(__file__).with_name("concurrent_use.py"), OMP_NUM_THREADS="2")
    assert result.returncode == 0, result.stderr
