"""Errors in graphs and training loops, and the arrays that reach the batched operators."""

import mxnet as mx
import numpy as np
import pytest
from linalg_cases import assert_close, named, over, transposed
from mxnet import nd

HYBRID_MODES = [{}, {"static_alloc": True, "static_shape": True}]


class Block(mx.gluon.HybridBlock):
    """Works on intermediate values, whose memory the graph may reuse in place."""

    def __init__(self, case, **mode):
        super().__init__()
        self.case = case
        self.hybridize(**mode)

    def hybrid_forward(self, F, *inputs):
        results = self.case(*(x * 1 for x in inputs), front_end=F)
        if len(results) == 1 and not self.case.is_numpy:
            results = list(results[0])  # one symbol holds all of an operator's outputs
        return [y * 1 for y in results]


@pytest.mark.parametrize("mode", HYBRID_MODES, ids=["dynamic", "static"])
@over([named("linalg.inverse"), named("np.linalg.cholesky")])
def test_a_block_fails_lastingly_and_then_works_again(case, mode):
    arrays = case.make((4,), 3, 3)
    with mx.np_shape(case.is_numpy), mx.util.np_array(case.is_numpy):
        block = Block(case, **mode)
        for _ in range(2):
            (failed,) = block(*case.to_mxnet([arrays[0] * np.array([1, 1, 0, 1])[:, None, None]]))
            for _ in range(2):
                with pytest.raises(mx.MXNetError, match="batch index 2 "):
                    failed.asnumpy()
            case.check(block(*case.to_mxnet(arrays)), arrays)


def test_training_goes_on_after_a_failed_step():
    weight = 4 * nd.eye(3)
    weight.attach_grad()

    def step(sign):
        with mx.autograd.record():
            loss = nd.linalg.sumlogdiag(nd.linalg.potrf(weight * sign))
        loss.backward()
        nd.sgd_update(weight, weight.grad, lr=8, out=weight)
        weight.wait_to_read()

    with pytest.raises(mx.MXNetError, match="not positive definite"):
        step(-1)
    step(1)
    assert_close(weight.asnumpy(), 3 * np.eye(3))


def test_steps_queued_behind_a_slow_failure_all_fail():
    matrix = nd.eye(600)
    matrix[-1, -1] = -1
    for _ in range(5):
        factor = nd.linalg.potrf(matrix)
        last = factor[0, :2]
        for _ in range(100):
            last = last + 1
        for result in (factor, last):
            with pytest.raises(mx.MXNetError, match="not positive definite"):
                result.asnumpy()


def test_errors_of_other_operators_last_too():
    result = nd.random.normal(0, -1, (2, 2))
    for _ in range(2):
        with pytest.raises(mx.MXNetError, match="scale"):
            result.asnumpy()


def test_determinant_gradient_can_be_taken_twice():
    (array,) = named("linalg.det").make((3,), 4, 4)
    array[1] = 0
    x = nd.array(array, dtype="float64")
    x.attach_grad()
    with mx.autograd.record():
        y = nd.linalg.det(x)
    expected = np.linalg.det(array)[:, None, None] * transposed(np.linalg.pinv(array))
    for _ in range(2):
        y.backward(retain_graph=True)
        assert_close(x.grad.asnumpy(), expected)


@pytest.mark.parametrize("types", [("int32", "int32"), ("float32", "float64"), ("int64", "uint8")])
def test_solve_widens_other_types(types):
    a, b = np.array([[1, 2], [3, 5]], types[0]), np.array([1, 2], types[1])
    (x,) = named("np.linalg.solve")(*(mx.np.array(v, dtype=v.dtype) for v in (a, b)))
    assert x.dtype == np.float64
    assert_close(x.asnumpy(), np.array([-1.0, 1.0]))


@pytest.mark.parametrize("other", [(3, 3), (1, 3, 3), (3,), (3, 1), (5, 1, 3), (5, 3, 3)], ids=str)
@pytest.mark.parametrize(
    "requests", [("write", "null"), ("add", "null"), ("write", "add")], ids=str
)
@pytest.mark.parametrize("front_end", [mx.nd, mx.np], ids=["nd", "np"])
def test_adding_to_a_batch(front_end, requests, other):
    rng = np.random.default_rng(0)
    a, b, weights = rng.random((5, 3, 3)), rng.random(other), rng.random((5, 3, 3))
    for order in (1, -1):
        inputs = [front_end.array(v, dtype="float64") for v in (a, b)]
        gradients = [front_end.ones_like(x) for x in inputs]
        mx.autograd.mark_variables(inputs, gradients, list(requests))
        with mx.autograd.record():
            total = front_end.add(*inputs[::order])
        total.backward(front_end.array(weights, dtype="float64"))
        assert (total.asnumpy() == a + b).all()
        assert_close(gradients[0].asnumpy(), weights + (requests[0] == "add"))
        added = weights.sum() if requests[1] == "add" else 0
        assert gradients[1].asnumpy().sum() == pytest.approx(b.size + added)


def test_add_n_of_dense_sparse_and_onednn_arrays():
    a = nd.array(np.random.default_rng(0).random((4, 16, 32, 32)))
    weights = nd.eye(16).reshape((16, 16, 1, 1))
    # A convolution leaves its result in a layout of oneDNN's.
    convolved = nd.Convolution(a, weights, kernel=(1, 1), num_filter=16, no_bias=True)
    for other in (a.copy(), convolved, a.tostype("row_sparse")):
        assert_close(nd.add_n(a, other).asnumpy(), 2 * a.asnumpy())
        assert_close(nd.add_n(a, other, a).asnumpy(), 3 * a.asnumpy())
    expected = 2 * a.asnumpy()
    assert_close(nd.add_n(a, a, out=convolved).asnumpy(), expected)
    assert_close(nd.add_n(a, a, out=a).asnumpy(), expected)
