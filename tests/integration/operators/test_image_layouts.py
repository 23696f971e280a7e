"""Layers that read convolutions' results in whatever layouts oneDNN gave them.

The channels' count decides the layout. Small whole numbers make float32 as exact as float64, which
stays row-major.
"""

import numpy as np
import pytest
from mxnet import autograd, nd

CHANNELS = [(8, 8), (16, 16), (16, 48), (24, 40), (64, 64), (5, 19)]
each_size = pytest.mark.parametrize(("batch", "side"), [(1, 7), (1, 30), (3, 9)])


def whole_numbers(dtype, *shape):
    return nd.array(np.random.default_rng(shape).integers(-2, 3, shape), dtype=dtype)


def convolve(images, filters, kernel, groups=1, has_bias=True, **how):
    arrays = [whole_numbers(images.dtype, filters, images.shape[1] // groups, kernel, kernel)]
    arrays += [whole_numbers(images.dtype, filters)] * has_bias
    how = {"pad": (kernel // 2,) * 2, "num_group": groups, "no_bias": not has_bias, **how}
    return nd.Convolution(images, *arrays, kernel=(kernel, kernel), num_filter=filters, **how)


def sources(images, channels):
    """The same shape from a row-major array and from three kinds of convolution."""
    wide = convolve(images, channels, 3)
    plain = nd.reverse(wide, axis=3)
    return [plain, wide, convolve(wide, channels, 1), convolve(wide, channels, 3, channels)]


def assert_as_in_float64(layers, batch, side):
    def results(dtype):
        images = whole_numbers(dtype, batch, 3, side, side + 1)
        found = layers(images)
        images.attach_grad()
        with autograd.record():
            trained = layers(images)
        autograd.backward(trained, [whole_numbers(dtype, *x.shape) for x in trained])
        return [x.asnumpy() for x in (*found, *trained)], images.grad.asnumpy()

    (found, gradient), (exact, exact_gradient) = results("float32"), results("float64")
    for ours, expected in zip(found, exact, strict=True):
        np.testing.assert_array_equal(ours, expected)
    # Its sums can pass 2^24.
    np.testing.assert_allclose(gradient, exact_gradient, atol=1e-6 * abs(exact_gradient).max())


@each_size
@pytest.mark.parametrize(("first", "second"), CHANNELS)
def test_joins_along_the_channels(first, second, batch, side):
    def layers(images):
        pairs = [(a, b) for a in sources(images, first) for b in sources(images, second)]
        joined = [nd.concat(a, b, a, dim=1) for a, b in pairs]
        return [*joined, *(convolve(x, 16, 1) for x in joined)]

    assert_as_in_float64(layers, batch, side)


@each_size
@pytest.mark.parametrize("channels", sorted({*np.ravel(CHANNELS).tolist()}))
def test_sums_of_different_layouts(channels, batch, side):
    def layers(images):
        terms = sources(images, channels)
        return [
            x for a in terms for b in terms for x in (nd.elemwise_add(a, b), nd.relu(a - 2 * b))
        ]

    assert_as_in_float64(layers, batch, side)


@each_size
@pytest.mark.parametrize(("channels", "filters"), CHANNELS)
@pytest.mark.parametrize(
    "how", [{}, dict(has_bias=False), dict(stride=(2, 1)), dict(pad=(0, 1)), dict(dilate=(2, 2))]
)
def test_pointwise_convolutions(channels, filters, how, batch, side):
    def layers(images):
        return [convolve(x, filters, 1, **how) for x in sources(images, channels)]

    assert_as_in_float64(layers, batch, side)


@each_size
def test_grouped_pointwise_convolutions(batch, side):
    def layers(images):
        return [convolve(x, 32, 1, groups=2) for n in (8, 16, 24) for x in sources(images, n)]

    assert_as_in_float64(layers, batch, side)
