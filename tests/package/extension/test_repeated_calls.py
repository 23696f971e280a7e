"""From its third time on, a call follows a plan, and must behave as it did before."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, nd
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(system() != "linux", reason="plans are for Linux")
TIMES = 6
VALUES = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def _some_call_is_planned():
    count = ctypes.CFUNCTYPE(ctypes.c_uint64)(("mxnet_extension_planned_calls", mx.base._LIB))
    before = count()
    yield
    assert count() > before


def test_calls_that_differ_in_one_thing_keep_apart():
    cases = [
        (values.astype(dtype), axis)
        for values in (VALUES, VALUES.reshape(2, 4, 3), VALUES.reshape(2, 12))
        for dtype in ("float32", "int32")
        for axis in (0, 1)
    ]
    for turn in range(TIMES):
        for values, axis in cases:
            found = nd.sum(nd.array(values + turn, dtype=values.dtype), axis=axis).asnumpy()
            assert found.dtype == values.dtype
            assert np.array_equal(found, (values + turn).sum(axis))


def test_sparse_arrays_are_not_taken_for_dense_ones():
    dense = nd.array(VALUES[0])
    for _ in range(TIMES):
        assert [nd.square(x).stype for x in (dense, dense.tostype("csr"))] == ["default", "csr"]


def test_the_modes_are_those_of_each_call():
    x = nd.ones(3)
    x.attach_grad()
    for _ in range(TIMES):
        with autograd.record():
            recorded = x * 5
        with pytest.raises(mx.MXNetError, match="not in a computational graph"):
            (x * 5).backward()
        recorded.backward()
        assert x.grad.asnumpy().tolist() == [5] * 3
        with autograd.train_mode():
            drawn = nd.LeakyReLU(-x, act_type="rrelu")[0].asnumpy()
        assert len(set(drawn)) == 3
        assert len(set(nd.LeakyReLU(-x, act_type="rrelu")[0].asnumpy())) == 1


@pytest.mark.parametrize("name", ["LayerNorm", "InstanceNorm"])
def test_each_recorded_call_keeps_its_hidden_outputs_and_state(name):
    rng, scale = np.random.default_rng(0), nd.array([1, 2, 3])
    inputs = [nd.array(rng.standard_normal((2, 3, 3)) * (1 + i)) for i in range(TIMES)]
    heads = nd.array(rng.standard_normal((2, 3, 3)))
    for x in inputs:
        x.attach_grad()
    with autograd.record():
        results = [getattr(nd, name)(x, scale, scale) for x in inputs]
    autograd.backward(results, [heads] * TIMES)
    for x in inputs:
        planned = x.grad.asnumpy()
        with autograd.record():
            result = getattr(nd, name)(x, scale, scale, out=nd.empty(x.shape))
        result.backward(heads)
        assert np.array_equal(planned, x.grad.asnumpy())


def test_a_failure_lasts_and_spares_the_next_call():
    good, bad = nd.eye(2) * 4, -nd.eye(2)
    for _ in range(TIMES):
        failed, sound = nd.linalg.potrf(bad) + 1, nd.linalg.potrf(good) + 1
        assert sound.asnumpy().tolist() == [[3, 1], [1, 3]]
        for _ in range(2):
            with pytest.raises(mx.MXNetError, match="not positive definite"):
                failed.asnumpy()


def test_a_failed_input_does_not_stay_in_a_reused_state():
    good, bad = nd.eye(2) * 4, -nd.eye(2)
    for _ in range(TIMES):
        failed = nd.swapaxes(nd.linalg.potrf(bad), 0, 1)
        assert nd.swapaxes(good, 0, 1).asnumpy().tolist() == [[4, 0], [0, 4]]
        with pytest.raises(mx.MXNetError, match="not positive definite"):
            failed.asnumpy()


def test_a_seed_gives_the_same_numbers_with_or_without_a_plan():
    def draws(**how):
        mx.random.seed(3)
        return [nd.random.uniform(shape=5, **how).asnumpy().tolist() for _ in range(TIMES)]

    assert draws() == draws(out=nd.empty(5))


def test_a_stock_operator_reads_a_convolutions_result_in_order():
    values = np.arange(96, dtype="float32").reshape(1, 16, 2, 3)
    weight = nd.eye(16).reshape(16, 16, 1, 1)
    for _ in range(TIMES):
        image = nd.Convolution(nd.array(values), weight, kernel=(1, 1), num_filter=16, no_bias=True)
        assert np.array_equal(nd.contrib.quadratic(image, b=1).asnumpy(), values)


def test_calls_wait_for_queued_writes_and_later_writes_for_them():
    total, seen = nd.zeros((200, 200)), []
    for _ in range(3 * TIMES):
        total += nd.dot(nd.eye(200), nd.ones((200, 200)))
        seen.append(total.max())
    assert [x.asscalar() for x in seen] == list(range(1, 3 * TIMES + 1))


def test_threads_share_plans():
    def work(number):
        x = nd.array(VALUES + number)
        results = [nd.swapaxes(x, 0, 2) + x.T for _ in range(50)]
        return all(np.array_equal(y.asnumpy(), 2 * (VALUES.T + number)) for y in results)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(8)))
