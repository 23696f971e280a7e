"""When errors are raised, and what a failed factorisation leaves behind."""

import pickle

import mxnet as mx
import numpy as np
import pytest
from linalg_cases import assert_close, named, over
from mxnet import nd

FALLIBLE = [named(f"linalg.{name}") for name in ("potrf", "potri", "inverse")]
FALLIBLE += [named(f"np.linalg.{name}") for name in ("cholesky", "inv", "solve")]

READS = {
    "asnumpy": lambda y: y.asnumpy(),
    "wait_to_read": lambda y: y.wait_to_read(),
    "view": lambda y: y[0].asnumpy(),
    "copy": lambda y: y.copy().asnumpy(),
    "arithmetic": lambda y: (y * 2 + 1).sum().asnumpy(),
    "pickle": pickle.dumps,
    "dlpack": lambda y: y.to_dlpack_for_read(),
}


def with_zero_members(case, n, members, batch=21):
    arrays = case.make((batch,), n, 2)
    arrays[0][members] = 0
    return arrays


def assert_engine_works():
    for _ in range(8):
        assert_close(nd.linalg.inverse(2 * nd.eye(3)).sum(axis=0).asnumpy(), np.full(3, 0.5))
    nd.waitall()


def test_mismatched_arguments_raise_at_the_call():
    with pytest.raises(mx.MXNetError):
        nd.linalg.gemm2(nd.ones((2, 3, 3)), nd.ones((1, 3, 3)))
    with pytest.raises(mx.MXNetError):
        nd.linalg.trsm(nd.eye(3), nd.eye(3, dtype="float64"))


@over(FALLIBLE[:3])
def test_unusable_input_raises_at_the_first_read(case):
    for bad in (nd.zeros((2, 3, 3)), nd.eye(3, dtype="float16"), nd.eye(3, dtype="int32")):
        (result,) = case(bad)
        with pytest.raises(mx.MXNetError):
            result.asnumpy()
        assert_engine_works()


def test_singular_trsm_and_nan_potrf_spoil_one_member_silently():
    matrices = np.stack([4 * np.eye(3)] * 2)
    matrices[1, 1, 1] = 0
    solved = nd.linalg.trsm(nd.array(matrices), nd.ones((2, 3, 1))).asnumpy()
    assert (solved[0] == 0.25).all() and not np.isfinite(solved[1]).all()
    matrices[1, 1, 1] = 4
    matrices[1, 1, 0] = matrices[1, 0, 1] = np.nan
    factors = nd.linalg.potrf(nd.array(matrices)).asnumpy()
    assert (factors[0] == 2 * np.eye(3)).all() and np.isnan(factors[1]).any()


@pytest.mark.parametrize("n", [3, 70])
@over(FALLIBLE)
def test_every_read_raises_and_names_the_member(case, n):
    (result,) = case(*case.to_mxnet(with_zero_members(case, n, [17, 19])))
    for read in [*READS.values()] * 2:
        with pytest.raises(mx.MXNetError, match="batch index 17 is"):
            read(result)
    assert_engine_works()


@pytest.mark.parametrize("first_wait", [nd.NDArray.asnumpy, lambda _: nd.waitall()])
def test_results_computed_from_a_failure_raise_too(first_wait):
    factor = nd.linalg.potrf(-nd.eye(2))
    doubled = factor * 2
    with pytest.raises(mx.MXNetError, match="not positive definite"):
        first_wait(doubled)
    for result in (factor, doubled):
        for read in READS.values():
            with pytest.raises(mx.MXNetError, match="not positive definite"):
                read(result)
    assert_engine_works()


def test_a_failed_array_can_be_written_again():
    result = nd.linalg.potrf(-nd.eye(2))
    with pytest.raises(mx.MXNetError):
        result.asnumpy()
    nd.linalg.potrf(4 * nd.eye(2), out=result)
    assert_close((result + 1).asnumpy(), 2 * np.eye(2) + 1)
    assert_close(result.asnumpy(), 2 * np.eye(2))


@over(FALLIBLE[:3])
def test_only_failed_members_of_out_become_nan(case):
    bad = [0, 17, 19]
    (arrays,) = with_zero_members(case, 5, bad)
    (out,) = case.to_mxnet([arrays])
    case(out, out=out)
    with pytest.raises(mx.MXNetError, match="batch index 0 is"):
        nd.waitall()
    assert np.isnan(out.asnumpy()[bad]).all()
    good = np.delete(np.arange(len(arrays)), bad)
    assert_close(out.asnumpy()[good], case.reference(arrays[good], **case.flags))


def test_failures_of_operators_with_stock_arithmetic_last_too():
    # The second matrix has complex eigenvalues, which MXNet refuses.
    result = mx.np.linalg.eigvals(mx.np.array([[[1, 0], [0, 1]], [[0, -1], [1, 0]]]))
    for read in READS.values():
        with pytest.raises(mx.MXNetError, match=r"Complex.*batch index 1"):
            read(result)
    assert_engine_works()
