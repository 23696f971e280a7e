"""What the rows of layers share."""

import itertools
from dataclasses import replace

import numpy as np

from operators import Sample


def with_npx(row, name):
    """The row, and one for the operator's name in npx."""
    return [row, replace(row, name=f"npx.{name}", samples=row.samples[:1], large=[], bad=[])]


def per_axis(values, axes, otherwise):
    return tuple(values) if values else (otherwise,) * axes


def along(values, axis, ndim):
    return values.reshape([-1 if i == axis % ndim else 1 for i in range(ndim)])


def taps(kernel, stride, dilate, lengths):
    """For each tap of a kernel, its index and the places that it meets in the larger array."""
    for tap in itertools.product(*map(range, kernel)):
        places = [
            slice(t * d, t * d + (n - 1) * s + 1, s)
            for t, d, n, s in zip(tap, dilate, lengths, stride, strict=True)
        ]
        yield (..., *tap), (..., *places)


def padded(x, pad, **how):
    return np.pad(x, [(0, 0), (0, 0), *(p if type(p) is tuple else (p, p) for p in pad)], **how)


def patches(x, kernel, stride=None, dilate=None, pad=None):
    """Of shape (batch, channels, places..., kernel...)."""
    axes = len(kernel)
    stride, dilate = per_axis(stride, axes, 1), per_axis(dilate, axes, 1)
    x = padded(x, per_axis(pad, axes, 0))
    lengths = [
        (n - d * (k - 1) - 1) // s + 1
        for n, d, k, s in zip(x.shape[2:], dilate, kernel, stride, strict=True)
    ]
    result = np.zeros((*x.shape[:2], *lengths, *kernel))
    for tap, places in taps(kernel, stride, dilate, lengths):
        result[tap] = x[places]
    return result


def interpolate(image, y, x):
    """Bilinear, over the last two axes, with zeros outside."""

    def weights(places, length):
        return np.maximum(0, 1 - abs(np.asarray(places)[..., None] - np.arange(length)))

    height, width = image.shape[-2:]
    both = weights(y, height)[..., None] * weights(x, width)[..., None, :]
    return np.tensordot(image, both, axes=([-2, -1], [-2, -1]))


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def changed(sample, **keywords):
    return Sample(*sample.args, **{**sample.kwargs, **keywords})
