"""Which 3x3 convolutions are ours, and that they fit among oneDNN's operators.

Small whole numbers make every method exact.
"""

import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet._conda import engine
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(
    system() != "linux" or engine.linalg_path() not in ("AVX2", "AVX-512"),
    reason="Winograd's method is used on Linux, with AVX",
)
RNG = np.random.default_rng(0)
IMAGES, WEIGHTS = RNG.integers(-2, 3, (2, 48, 13, 10)), RNG.choice([-2, -1, 1, 2], (64, 48, 3, 3))


def our_calls():
    nd.waitall()
    counts = engine.operators()
    return np.array([counts[name].ours for name in ("Convolution", "_backward_Convolution")])


def convolve(images, weights, dtype="float32", **how):
    arrays = (
        nd.array(x, dtype=dtype) if isinstance(x, np.ndarray) else x for x in (images, weights)
    )
    return nd.Convolution(*arrays, kernel=(3, 3), num_filter=64, no_bias=True, **how).asnumpy()


def trained(dtype, request, flags):
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(48, 1), gluon.nn.Conv2D(64, 3, padding=(1, 2), activation="relu"))
    net.add(gluon.nn.Conv2D(48, 3), gluon.nn.MaxPool2D(1), gluon.nn.Conv2D(2, 1))
    net.initialize()
    net(nd.array(IMAGES))
    net.cast(dtype)
    parameters, rng = net.collect_params().values(), np.random.default_rng(1)
    for parameter in parameters:
        # Most filters are wholly zero, which keeps the sums small. None is partly so.
        values = rng.choice([-1, 1], parameter.shape)
        values *= rng.random(parameter.shape[:2] + (1,) * (values.ndim - 2)) < 0.1
        parameter.set_data(nd.array(values, dtype=dtype))
        parameter.grad_req = request
    net.hybridize(flags is not None, **(flags or {}))
    images = nd.array(IMAGES, dtype=dtype)
    for _ in range(2):
        with autograd.record():
            result = net(images)
        result.backward()
    return [x.asnumpy() for x in (result, *(parameter.grad() for parameter in parameters))]


@pytest.mark.parametrize("flags", [None, {}, dict(static_alloc=True, static_shape=True)])
@pytest.mark.parametrize(("grad_req", "calls"), [("write", [4, 4]), ("add", [4, 0])])
def test_a_network_agrees_with_float64(flags, grad_req, calls):
    expected, before = trained("float64", grad_req, None), our_calls()
    found = trained("float32", grad_req, flags)
    assert all(our_calls() - before >= calls)
    for ours, exact in zip(found, expected, strict=True):
        assert np.array_equal(ours, exact)


@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_values_that_are_not_finite_reach_what_they_always_did(special):
    images = IMAGES.astype("float32")
    images[0, 0, 4, 5] = special
    weights = abs(WEIGHTS) + 1
    np.testing.assert_array_equal(convolve(images, weights), convolve(images, weights, "float64"))


@pytest.mark.parametrize("hidden", [np.s_[..., 2, :], np.s_[..., 2], np.s_[-1, -1, 1:]], ids=str)
def test_a_mask_hides_large_values_from_the_result_and_the_gradient(hidden):
    weights = np.zeros(WEIGHTS.shape)
    weights[-1, -1] = 1
    weights[hidden] = 0
    spike = np.ones(IMAGES.shape)
    spike[:, :, 7, 5] = 1e12

    def results(dtype):
        images = nd.array(spike, dtype=dtype)
        images.attach_grad()
        with autograd.record():
            filters = nd.array(weights, dtype=dtype)
            result = nd.Convolution(images, filters, kernel=(3, 3), num_filter=64, no_bias=True)
        result.backward(nd.array(spike[:, [0] * 64, 2:, 2:], dtype=dtype))
        return result.asnumpy(), images.grad.asnumpy()

    for ours, exact in zip(results("float32"), results("float64"), strict=True):
        np.testing.assert_allclose(ours, exact, rtol=1e-6)


def test_weights_that_onednn_has_reordered_are_read_in_order():
    weights = nd.array(WEIGHTS)
    convolve(IMAGES, weights, stride=(2, 2))
    before = our_calls()
    assert np.array_equal(convolve(IMAGES, weights), convolve(IMAGES, WEIGHTS, "float64"))
    assert (our_calls() - before)[0] == 1


@pytest.mark.parametrize("how", [dict(stride=(1, 2)), dict(dilate=(2, 1))])
def test_other_windows_stay_the_engines(how):
    before = our_calls()
    assert np.array_equal(
        convolve(IMAGES, WEIGHTS, **how), convolve(IMAGES, WEIGHTS, "float64", **how)
    )
    assert (our_calls() - before)[0] == 0
