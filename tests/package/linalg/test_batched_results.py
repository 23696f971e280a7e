"""The batched operators agree with float64 NumPy, on every platform and device."""

import mxnet as mx
import pytest
from linalg_cases import BATCHED, BATCHED_NUMPY, DTYPES, EMULATED, over

SIZES = (1, 4, 7, 33) if EMULATED else (1, 2, 3, 4, 7, 8, 13, 16, 32, 33, 64, 65, 150, 300)


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def ctx(request):
    if request.param == "gpu" and count_gpus() == 0:
        pytest.skip("there is no GPU")
    return mx.Context(request.param)


def count_gpus():
    try:
        return mx.context.num_gpus()
    except mx.MXNetError:  # a CUDA build with no working driver
        return 0


def check_sizes(case, dtype, ctx, sizes):
    for n in sizes:
        # 19 members fill the widest vector and leave a tail.
        batch = 19 if n <= 16 else 2
        arrays = case.make((batch,), n, n // 2 + 2, dtype)
        case.check(case(*case.to_mxnet(arrays, ctx)), arrays)


@pytest.mark.parametrize("dtype", DTYPES)
@over(BATCHED)
def test_agrees_with_numpy(case, dtype, ctx):
    # Some BLAS releases go wrong only at large sizes, in the factorisations.
    large = (150,) if EMULATED and not case.flags else ()
    check_sizes(case, dtype, ctx, SIZES + large)


@pytest.mark.parametrize("dtype", DTYPES)
@over(BATCHED_NUMPY)
def test_numpy_front_end_agrees_with_numpy(case, dtype, ctx):
    check_sizes(case, dtype, ctx, (1, 7, 33))


def test_our_operators_are_in_use():
    assert mx._conda.engine.linalg_path() in ("AVX-512", "AVX2", "SSE2", "NEON")
