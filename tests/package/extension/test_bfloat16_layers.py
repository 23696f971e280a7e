"""bfloat16 layers where oneDNN has none. Each gives its float32 result, rounded once."""

import os

import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet._conda import engine
from mxnet.contrib import amp

pytestmark = pytest.mark.skipif(
    engine.system() != "linux"
    or (engine.linalg_path() == "AVX-512" and os.environ.get("DNNL_MAX_CPU_ISA") != "AVX2"),
    reason="only Linux widens them, and with AVX-512 oneDNN has its own",
)
IMAGES, FILTERS = (2, 16, 8, 8), (16, 16, 3, 3)
FILTERING = {"kernel": (3, 3), "num_filter": 16}


def statistics():
    return nd.ones(16), nd.zeros(16), nd.zeros(16), nd.ones(16)


LAYERS = {
    "Convolution": (lambda *x: nd.Convolution(*x, **FILTERING), IMAGES, FILTERS, (16,)),
    "Deconvolution": (lambda *x: nd.Deconvolution(*x, **FILTERING), IMAGES, FILTERS),
    "FullyConnected": (lambda *x: nd.FullyConnected(*x, num_hidden=5), (4, 7), (5, 7), (5,)),
    "BatchNorm": (lambda x: nd.BatchNorm(x, *statistics()), IMAGES),
    "BatchNormWithReLU": (lambda x: nd.contrib.BatchNormWithReLU(x, *statistics()), IMAGES),
    "maxima": (lambda x: nd.Pooling(x, kernel=(2, 2), stride=(2, 2)), IMAGES),
    "means": (lambda x: nd.Pooling(x, kernel=(2, 2), pool_type="avg"), IMAGES),
    "LRN": (lambda x: nd.LRN(x, nsize=3), IMAGES),
    "Activation": (lambda x: nd.Activation(x, "relu"), IMAGES),
    "LeakyReLU": (nd.LeakyReLU, IMAGES),
}


def eighths(shape, dtype):
    """bfloat16 holds these exactly."""
    return nd.array(np.random.default_rng(shape).integers(-16, 17, shape) / 8).astype(dtype)


def results(name, dtype, grad_req):
    layer, *shapes = LAYERS[name]
    inputs = [eighths(shape, dtype) for shape in shapes]
    for x in inputs:
        x.attach_grad(grad_req)
        eighths(x.shape, dtype).copyto(x.grad)
    predicted = layer(*inputs)
    with autograd.record():
        trained = layer(*inputs)
    trained.backward(eighths(trained.shape, dtype))
    assert trained.dtype == inputs[0].dtype
    return [x.astype("float32").asnumpy() for x in (predicted, trained, *(x.grad for x in inputs))]


@pytest.mark.parametrize("grad_req", ["write", "add"])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_and_its_gradients_match_float32(name, grad_req):
    narrow, wide = (results(name, dtype, grad_req) for dtype in ("bfloat16", "float32"))
    for ours, expected in zip(narrow, wide, strict=True):
        # bfloat16 has eight bits.
        np.testing.assert_allclose(ours, expected, rtol=2**-8, atol=1e-4)


def test_amp_cast_rounds_ties_to_even():
    values = nd.array([1 + 2**-8, 1 + 3 * 2**-8, np.inf, np.nan])
    rounded = nd.amp_cast(nd.amp_cast(values, dtype=eighths(1, "bfloat16").dtype), dtype="float32")
    np.testing.assert_array_equal(rounded.asnumpy(), [1, 1 + 2**-6, np.inf, np.nan])


def test_a_converted_network_follows_its_original():
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(16, 3), gluon.nn.BatchNorm(), gluon.nn.MaxPool2D(), gluon.nn.Dense(4))
    net.initialize()
    net.hybridize()
    images = eighths(IMAGES, "float32")
    expected = net(images).asnumpy()
    converted = amp.convert_hybrid_block(net, target_dtype="bfloat16", ctx=images.context)
    for _ in range(2):  # The first call may leave the weights in another layout.
        ours = converted(images).astype("float32").asnumpy()
        # Each of several layers rounds to eight bits.
        np.testing.assert_allclose(ours, expected, atol=0.05 * abs(expected).max())
