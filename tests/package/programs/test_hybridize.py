"""hybridize() changes no result, and refuses nothing that the plain block runs."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn, rnn

MODES = pytest.mark.parametrize("options", [{}, {"static_alloc": True, "static_shape": True}])


class Net(gluon.HybridBlock):
    def __init__(self, body):
        super().__init__()
        self.body = body
        with self.name_scope():
            self.first, self.second, self.spare = nn.Dense(3), nn.Dense(2), nn.Dense(2, in_units=7)
            self.scale = self.params.get("scale", shape=(3,))
            self.fixed = self.params.get_constant("fixed", nd.array([1, 2, 3]))

    def hybrid_forward(self, F, x, scale, fixed):
        return self.body(self, F, x, scale, fixed)


def picked(F, rows, x):
    return F.contrib.boolean_mask(rows, F.BlockGrad(F.max(x, 1) > 4))


def looped(F, x):
    rows, (last,) = F.contrib.while_loop(lambda v: (v < 99).prod(), lambda v: ([v], [v]), [x], 3)
    return [rows[0], last]


BODIES = {
    "input": lambda net, F, x, scale, fixed: [net.first(x), x, x],
    "parameter": lambda net, F, x, scale, fixed: [net.first(x), scale],
    "constant": lambda net, F, x, scale, fixed: [net.first(x) * 2, fixed],
    "mask last": lambda net, F, x, *_: [picked(F, net.first(x), x)],
    "mask between": lambda net, F, x, *_: [net.second(picked(F, net.first(x), x))],
    "no gradient": lambda net, F, x, *_: [net.first(x), F.khatri_rao(*[F.ones((2, 2))] * 2)],
    "loop": lambda net, F, x, *_: [*looped(F, x), net.first(x)],
}


def outcome(body, options):
    net, x = Net(body), nd.arange(12).reshape(4, 3)
    net.initialize(mx.init.Constant(0.25))
    net.hybridize(options is not None, **(options or {}))
    x.attach_grad()
    for _ in range(2):
        with autograd.record():
            outputs = net(x)
            loss = sum((i + 1) * (y * y).sum() for i, y in enumerate(outputs))
        loss.backward()
    gradients = [x.grad, net.scale.grad(), net.first.weight.grad()]
    return [each.asnumpy() for each in (*outputs, *net(x), *gradients)]


@MODES
@pytest.mark.filterwarnings("ignore:Parameter .* is not used")
@pytest.mark.parametrize("name", BODIES)
def test_results_and_gradients_are_the_plain_blocks(name, options):
    for found, plain in zip(
        outcome(BODIES[name], options), outcome(BODIES[name], None), strict=True
    ):
        np.testing.assert_allclose(found, plain, rtol=1e-5)


def test_an_operator_without_a_gradient_predicts_and_refuses_backward():
    net, x = nn.HybridLambda(lambda F, x: F.khatri_rao(x, x) + 1), nd.ones((2, 2))
    net.hybridize()
    assert net(x).asnumpy().tolist() == [[2, 2]] * 4
    x.attach_grad()
    with autograd.record():
        y = net(x)
    with pytest.raises(mx.MXNetError, match="non-differentiable"):
        y.backward()


CELLS = {
    "zoneout": lambda base: rnn.ZoneoutCell(base, 0.5, 0.5),
    "variational": lambda base: gluon.contrib.rnn.VariationalDropoutCell(base, 0.5, 0.5, 0.5),
    "nested": lambda base: rnn.ResidualCell(rnn.ZoneoutCell(base, 0.5)),
}


@pytest.mark.parametrize("name", CELLS)
def test_cells_remember_from_step_to_step(name):
    def steps(is_hybrid):
        cell = CELLS[name](rnn.RNNCell(8, input_size=8))
        cell.initialize(mx.init.Constant(0.05))
        cell.hybridize(is_hybrid)
        found = []
        for mode in (autograd.predict_mode, autograd.record) * 2:
            cell.reset()
            states = [nd.ones((2, 8))]
            mx.random.seed(1)
            with mode():
                for step in range(3):
                    output, states = cell(nd.full((2, 8), step), states)
                    found.append(output.asnumpy())
        return found

    np.testing.assert_allclose(steps(True), steps(False), rtol=1e-5)


class Unrolling(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.layer, self.cell = rnn.GRU(3, input_size=3), rnn.LSTMCell(3, input_size=3)

    def hybrid_forward(self, F, x):
        return self.cell.unroll(2, self.layer(x), merge_outputs=True)[0]


@pytest.mark.parametrize("is_hybrid", [False, True])
def test_first_states_have_the_type_of_a_cast(is_hybrid):
    net = Unrolling()
    net.initialize()
    expected = net(nd.ones((4, 2, 3))).asnumpy()
    net.cast("float64")
    net.hybridize(is_hybrid)
    found = net(nd.ones((4, 2, 3), dtype="float64")).asnumpy()
    assert found.dtype == net.cell.begin_state(1)[0].dtype == np.float64
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_recurrent_layer_is_called_with_and_without_states():
    layer, x = rnn.GRU(3, input_size=3), nd.ones((2, 1, 3))
    layer.initialize()
    layer.hybridize()
    alone = layer(x)
    output, states = layer(x, layer.begin_state(1))
    assert np.array_equal(output.asnumpy(), alone.asnumpy()) and states[0].shape == (1, 1, 3)


def test_synchronised_layers_with_one_prefix_keep_apart():
    for channels in (2, 5):
        layer = gluon.contrib.nn.SyncBatchNorm(num_devices=1, prefix="shared_")
        layer.initialize()
        with autograd.record():
            y = layer(nd.arange(4 * channels).reshape(2, channels, 2))
        np.testing.assert_allclose(y.asnumpy().var((0, 2)), 1, rtol=1e-3)


@pytest.mark.parametrize("between", ["null", "add"])
def test_a_static_graph_writes_to_new_gradient_arrays(between):
    net = gluon.nn.Dense(2, in_units=2)
    net.initialize()
    net.hybridize(static_alloc=True, static_shape=True)
    for _ in range(2):
        net.weight.grad_req = between
        net.weight.grad_req = "write"
        with autograd.record():
            result = net(nd.ones((3, 2)))
        result.backward()
        assert (net.weight.grad().asnumpy() == 3).all()
