"""What a failure reaches depends only on the order of the program."""

import contextlib
import os
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(system() != "linux", reason="the extension is for Linux")
ERRORS = (mx.MXNetError, ValueError)


def failed():
    return nd.linalg.potrf(-nd.eye(2))


def assert_raises_on_read(array):
    with pytest.raises(mx.MXNetError, match="not positive definite"):
        array.asnumpy()


def update_in_place(array):
    array += 1


def update_a_row(array):
    array[0] = nd.ones(2)


def update_a_row_from_numpy(array):
    # This write waits, so it may report the failure itself.
    with contextlib.suppress(*ERRORS):
        array[0][:] = np.ones(2, "float32")


def update_a_view_through_out(array):
    nd.abs(nd.ones((1, 2)), out=array[:1])


def update_in_bulk(array):
    with mx.engine.bulk(8):
        array += 1
        array[1:] = 2


def bad_index():
    return nd.take(nd.ones((2, 2)), nd.array([0, 5]), mode="raise")


def bad_scale():
    return mx.np.random.normal(0, -mx.np.ones((2, 2))).as_nd_ndarray()


UPDATES = [
    *(update_in_place, update_a_row, update_a_row_from_numpy),
    *(update_a_view_through_out, update_in_bulk),
]
FAILURES = {
    failed: "not positive definite",
    bad_index: "must be between",
    bad_scale: "scale",
}


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("fail", FAILURES)
@pytest.mark.parametrize("derive", [lambda x: x, lambda x: x + 1], ids=["itself", "derived"])
def test_updates_keep_a_failure_and_overwriting_ends_it(fail, update, derive):
    result = derive(fail())
    for _ in range(3):
        with pytest.raises(ERRORS, match=FAILURES[fail]):
            result.asnumpy()
        update(result)
    result[:] = 3
    assert (result + 1).asnumpy().tolist() == [[4, 4], [4, 4]]
    nd.waitall()


@pytest.mark.skipif("MXNET_TEST_EMULATED" in os.environ, reason="qemu ignores memory limits")
def test_a_failed_allocation_lasts():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 31), limits[1]))
    try:
        total = nd.ones(1 << 30, dtype="float64")[:4].sum() + 1
        for _ in range(2):
            with pytest.raises(mx.MXNetError, match="alloc"):
                total.asnumpy()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("options", [{}, {"static_alloc": True, "static_shape": True}])
def test_a_graph_does_not_show_its_earlier_result_after_a_failure(options):
    net = mx.gluon.nn.HybridLambda(lambda F, x: F.take(x, F.max(x, 0), mode="raise") * 2)
    net.hybridize(**options)
    for _ in range(2):
        assert net(nd.ones((2, 2))).asnumpy().max() == 2
        result = net(nd.full((2, 2), 5))
        for _ in range(2):
            with pytest.raises(mx.MXNetError, match="must be between"):
                result.asnumpy()


def test_a_failed_result_is_never_silently_copied_over_old_values():
    result, target = failed(), nd.ones((2, 2))
    assert_raises_on_read(result)
    target += result
    with pytest.raises(mx.MXNetError, match="not positive definite"):
        nd.waitall()
    assert target.asnumpy().tolist() == [[1, 1], [1, 1]]


def test_a_failure_does_not_spread_through_temporary_space():
    total = failed().sum()
    for _ in range(8):
        assert nd.ones((2, 2)).sum().asscalar() == 4
    assert_raises_on_read(total)


class Likelihood(mx.gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.scale = self.params.get("scale", shape=(1, 1), init="ones")

    def hybrid_forward(self, F, x, scale):
        return F.linalg.sumlogdiag(F.linalg.potrf(F.broadcast_mul(x, scale)))


@pytest.mark.parametrize("options", [{"active": False}, {}, {"static_alloc": True}])
def test_a_training_loop_can_skip_a_bad_batch(options):
    net = Likelihood()
    net.initialize()
    net.hybridize(**options)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
    expected = 1
    for sign in (-1, 1, -1, -1, 1):
        with mx.autograd.record():
            loss = net(sign * nd.eye(2))
        loss.backward()
        trainer.step(1)
        if sign < 0:
            assert_raises_on_read(loss)
        else:
            assert loss.asscalar() == pytest.approx(np.log(expected), abs=1e-6)
            expected -= 0.25 / expected
        assert net.scale.data().asscalar() == pytest.approx(expected)
    nd.waitall()


@mx.operator.register("factor_with_jitter")
class Jitter(mx.operator.CustomOpProp):
    def create_operator(self, *arguments):
        class Retrying(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                try:
                    nd.linalg.potrf(in_data[0]).wait_to_read()
                except mx.MXNetError:
                    self.assign(out_data[0], req[0], nd.linalg.potrf(in_data[0] + 5 * nd.eye(2)))

        return Retrying()


def test_a_custom_operator_can_catch_a_failure():
    result = nd.Custom(-nd.eye(2), op_type="factor_with_jitter")
    assert result.asnumpy().tolist() == [[2, 0], [0, 2]]
    nd.waitall()
