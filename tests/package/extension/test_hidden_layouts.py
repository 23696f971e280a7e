"""A convolution leaves its result and its weights in oneDNN's order. No caller may see that."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(system() != "linux", reason="the extension is for Linux")
VALUES = np.random.default_rng(0).integers(-9, 9, (2, 32, 6, 6)).astype("float32")
IDENTITY = np.eye(32, dtype="float32").reshape(32, 32, 1, 1)


def convolved(images=None, weights=None, **how):
    images = nd.array(VALUES) if images is None else images
    weights = nd.array(IDENTITY) if weights is None else weights
    return nd.Convolution(images, weights, kernel=(1, 1), num_filter=32, no_bias=True, **how)


def used_weights():
    convolved(weights=(weights := nd.array(IDENTITY)))
    nd.waitall()
    return weights


def lent(values):
    """The array, and a view of its memory; MXNet makes the lender read-only."""
    memory = values.copy()
    return nd.from_numpy(memory[...], zero_copy=True), memory


WRITERS = {
    "convolution": (lambda x, out: convolved(x, out=out), VALUES),
    "relu": (lambda x, out: nd.relu(x, out=out), np.maximum(VALUES, 0)),
    "activation": (lambda x, out: nd.Activation(x, "relu", out=out), np.maximum(VALUES, 0)),
    "sum": (lambda x, out: nd.elemwise_add(x, x, out=out), 2 * VALUES),
    "add_n": (lambda x, out: nd.add_n(x, x, x, out=out), 3 * VALUES),
    "pooling": (lambda x, out: nd.Pooling(x, kernel=(1, 1), out=out), VALUES),
    "concat": (lambda x, out: nd.concat(x[:1], x[1:], dim=0, out=out), VALUES),
    "copy": (lambda x, out: x.copyto(out), VALUES),
    "in place": (lambda x, out: out.__iadd__(x), VALUES),
}
REORDERED = [convolved, lambda: convolved() * 2, lambda: nd.relu(convolved()), used_weights]


@pytest.mark.parametrize("name", WRITERS)
def test_lent_memory_gets_results_in_order(name):
    write, expected = WRITERS[name]
    out, memory = lent(np.zeros_like(VALUES))
    write(convolved(), out)
    nd.waitall()
    assert np.array_equal(memory, expected)


def test_lent_weights_stay_in_order():
    weights, memory = lent(IDENTITY)
    for _ in range(2):
        assert np.array_equal(convolved(weights=weights).asnumpy(), VALUES)
        nd.waitall()
        assert np.array_equal(memory, IDENTITY)


@pytest.mark.parametrize("make", REORDERED)
def test_dlpack_gives_values_in_order(make):
    exported, expected = np.from_dlpack(make()), make().asnumpy()
    assert np.array_equal(exported, expected)


@pytest.mark.parametrize("make", REORDERED)
@pytest.mark.parametrize("key", [np.s_[:], np.s_[1], np.s_[:, 3:20]], ids=str)
@pytest.mark.parametrize("kind", [np.array, nd.array])
def test_assignment(make, key, kind):
    array, expected = make(), make().asnumpy()
    expected[key] = np.arange(expected[key].size).reshape(expected[key].shape)
    array[key] = kind(expected[key])
    assert np.array_equal(array.asnumpy(), expected)


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize(("axes", "groups"), [(1, 1), (2, 1), (2, 2), (2, 32), (3, 1)])
def test_a_layer_that_has_run_can_be_set_saved_and_loaded(axes, groups, is_hybrid, tmp_path):
    layer = getattr(gluon.nn, f"Conv{axes}D")(32, 2, groups=groups, in_channels=32)
    layer.initialize()
    layer.hybridize(is_hybrid)
    images, path = nd.ones((2, 32, *[5] * axes)), str(tmp_path / "layer")
    values = np.random.default_rng(0).integers(-3, 3, layer.weight.shape).astype("float32")
    sums = values.reshape(32, -1).sum(1)
    for step in (
        lambda: layer.weight.set_data(values),
        lambda: layer.save_parameters(path),
        lambda: layer.load_parameters(path),
        lambda: layer.save_parameters(path),
        lambda: layer.weight.set_data(nd.array(values)),
    ):
        layer(images).wait_to_read()
        step()
        assert np.array_equal(layer(images).asnumpy()[0].reshape(32, -1)[:, 0], sums)
    assert np.array_equal(mx.nd.load(path)["weight"].asnumpy(), values)


@pytest.mark.parametrize("select", [lambda x: x[1:], lambda x: x[:1], np.from_dlpack])
def test_max_pooling_of_a_view_or_of_what_is_lent_meanwhile(select):
    values = np.random.default_rng(0).permutation(VALUES.size).reshape(VALUES.shape)
    images = nd.array(values)
    images.attach_grad()
    with autograd.record():
        whole = convolved(images)
        part = whole if select is np.from_dlpack else select(whole)
        pooled = nd.Pooling(part, kernel=(2, 2), stride=(2, 2))
    taken = select(whole) if select is np.from_dlpack else select(values)
    pooled.backward()
    maxima = taken.reshape(-1, 32, 3, 2, 3, 2).max((3, 5))
    assert np.array_equal(pooled.asnumpy(), maxima)
    assert np.array_equal(images.grad.asnumpy(), np.isin(values, maxima))


def test_a_graph_that_reshapes_a_layers_result_in_place():
    def layers(F, x, weight, *channels):
        y = F.Convolution(x, weight, kernel=(1, 1), stride=(2, 2), num_filter=16, no_bias=True)
        y = F.Activation(y, act_type="relu").as_np_ndarray().reshape(-1, 16, 3, 2).as_nd_ndarray()
        return F.BatchNorm(y, *channels, fix_gamma=False)

    def gradient(run):
        x = nd.arange(320).reshape(2, 8, 4, 5).sin()
        x.attach_grad()
        with mx.autograd.record(train_mode=False):
            y = run(x, nd.arange(128).reshape(16, 8, 1, 1).cos(), *map(nd.ones, [16] * 4))
        y.backward(nd.arange(y.size).reshape(y.shape), train_mode=False)
        return x.grad.asnumpy()

    block = mx.gluon.nn.HybridLambda(layers)
    expected = gradient(block)
    block.hybridize()
    np.testing.assert_allclose(gradient(block), expected, atol=1e-2)
