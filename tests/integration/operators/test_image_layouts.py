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


@pytest.mark.parametrize(
    ("shape", "kernel", "how"),
    [
        ((3, 5, 9), (3,), dict(stride=(4,))),
        ((50, 19, 5, 6), (4, 4), dict(stride=(2, 2), pad=(1, 1))),
        ((2, 16, 11, 12), (3, 2), dict(stride=(2, 1), dilate=(1, 3), pad=(2, 0), adj=(1, 0))),
        ((5, 3, 41, 97), (4, 2), dict(stride=(2, 1), pad=(1, 0))),
        ((2, 2, 3, 96), (1, 1), dict(stride=(20, 1))),
        ((2, 2, 19, 10, 10), (3, 1, 2), dict(stride=(3, 1, 1), pad=(1, 0, 0), adj=(2, 0, 0))),
        ((2, 3, 2, 3, 4), (2, 3, 1), dict(stride=(2, 2, 3), pad=(0, 1, 0))),
    ],
)
def test_strided_transposed_convolutions(shape, kernel, how):
    def results(dtype):
        arrays = [whole_numbers(dtype, *s) for s in (shape, (shape[1], 48, *kernel), (48,))]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            result = nd.Deconvolution(*arrays, kernel=kernel, num_filter=48, no_bias=False, **how)
        result.backward(whole_numbers(dtype, *result.shape))
        return [x.asnumpy() for x in (result, *(array.grad for array in arrays))]

    for ours, exact in zip(results("float32"), results("float64"), strict=True):
        np.testing.assert_array_equal(ours, exact)


def normalise(operator, images):
    ones = nd.ones(images.shape[1], dtype=images.dtype)
    return operator(images, ones, ones / 4, ones * 0, ones * 1)


@pytest.mark.parametrize(
    "middle",
    [
        lambda x: normalise(nd.BatchNorm, x),
        lambda x: normalise(nd.contrib.BatchNormWithReLU, x),
        lambda x: nd.Pooling(x, kernel=(2, 2), pool_type="avg"),
        lambda x: nd.Pooling(x, kernel=(2, 2)),
        lambda x: nd.LRN(x, nsize=5),
    ],
    ids=["BatchNorm", "BatchNormWithReLU", "mean", "maximum", "LRN"],
)
def test_a_gradient_lies_otherwise_than_its_data(middle):
    """The first layer leaves its channels last, and the second gives its gradient in blocks."""

    def gradient(between):
        images = whole_numbers("float32", 2, 64, 12, 12)
        images.attach_grad()
        with autograd.record():
            result = convolve(
                between(middle(between(convolve(images, 64, 3)))), 64, 3, stride=(2, 2)
            )
        result.backward(whole_numbers("float32", *result.shape))
        return images.grad.asnumpy()

    expected = gradient(lambda x: nd.reverse(nd.reverse(x, axis=3), axis=3))
    np.testing.assert_allclose(gradient(lambda x: x), expected, atol=1e-5 * abs(expected).max())
