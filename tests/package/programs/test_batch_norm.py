"""The moving statistics follow each training forward pass, once."""

import os

import mxnet as mx
import numpy as np
import pytest
from blas_support import run_python
from mxnet import autograd, gluon, nd
from mxnet._conda.engine import system

DATA = np.random.default_rng(0).normal(2, 3, (6, 16, 3, 3)).astype("float32")
LAYERS = {
    "plain": lambda: gluon.nn.BatchNorm(),
    "no affine": lambda: gluon.nn.BatchNorm(center=False, scale=False),
    "rectified": lambda: gluon.nn.BatchNormReLU(),
    "synchronised": lambda: gluon.contrib.nn.SyncBatchNorm(num_devices=1),
}


def assert_moved(times, mean, variance):
    kept = 0.9**times
    np.testing.assert_allclose(mean.asnumpy(), (1 - kept) * DATA.mean((0, 2, 3)), rtol=1e-4)
    np.testing.assert_allclose(
        variance.asnumpy(), kept + (1 - kept) * DATA.var((0, 2, 3)), rtol=1e-4
    )


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("options", [None, {}, {"static_alloc": True, "static_shape": True}])
@pytest.mark.parametrize("backward_passes", [0, 1, 2])
def test_gluon(name, options, backward_passes):
    if name == "rectified" and os.name == "nt":
        pytest.skip("MXNet 1.7 lacks it")
    net = gluon.nn.HybridSequential()
    net.add(layer := LAYERS[name](), gluon.nn.Dense(1))
    net.initialize()
    net.hybridize(options is not None, **(options or {}))
    with autograd.train_mode():
        net(nd.array(DATA))
    net(nd.array(DATA))
    with autograd.record():
        y = net(nd.array(DATA))
    for _ in range(backward_passes):
        y.backward(retain_graph=True)
    assert_moved(2, layer.running_mean.data(), layer.running_var.data())


@pytest.mark.parametrize(
    ("name", "mirrors"), [("BatchNorm", "0"), ("BatchNorm", "1"), ("BatchNorm_v1", "0")]
)
def test_an_executor(name, mirrors):
    with mx.AttrScope(__force_mirroring__=mirrors):
        graph = getattr(mx.sym, name)(mx.sym.var("data"), name="norm")
    executor = mx.sym.square(graph).simple_bind(mx.cpu(), data=DATA.shape)
    executor.aux_arrays[1][:] = 1
    executor.forward(True, data=DATA)
    executor.forward(True, data=DATA)
    executor.backward(nd.ones(DATA.shape))
    assert_moved(2, *executor.aux_arrays)


@pytest.mark.skipif(system() != "linux", reason="contexts share their temporary space elsewhere")
def test_two_contexts_train_as_one_does_on_the_whole_batch():
    def trained(contexts, parts):
        net = gluon.nn.HybridSequential()
        for _ in range(4):
            net.add(gluon.contrib.nn.SyncBatchNorm(num_devices=len(contexts)))
            net.add(gluon.nn.Conv2D(16, 1, activation="tanh"))
        net.initialize(mx.init.Constant(0.05), contexts)
        parts = list(map(nd.array, parts, contexts))
        with autograd.record():
            losses = [net(x) ** 2 for x in parts]
        autograd.backward(losses)
        assert_moved(1, net[0].running_mean.list_data()[-1], net[0].running_var.list_data()[-1])
        return sum(each.asnumpy() for each in net[0].gamma.list_grad())

    shared = trained([mx.cpu(0), mx.cpu(1)], [DATA[:2], DATA[2:]])
    np.testing.assert_allclose(shared, trained([mx.cpu(0)], [DATA]), rtol=1e-2, atol=1e-3)


LONELY = """
import mxnet as mx
layer = mx.gluon.contrib.nn.SyncBatchNorm(num_devices=2)
layer.initialize()
with mx.autograd.record():
    layer(mx.nd.ones((2, 3))).asnumpy()
"""


@pytest.mark.skipif(system() != "linux", reason="Windows raises only after a minute")
def test_a_device_that_never_comes_is_an_error():
    assert "ndev is 2, but only 1 called it" in run_python("-c", LONELY).stderr
