"""The short way through basic indexing gives what the long way does."""

import itertools

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd
from mxnet._compat import slicing

VALUES = np.arange(24, dtype="float32").reshape(3, 2, 4)
PARTS = [np.s_[:], np.s_[1:], np.s_[:1], np.s_[::2], np.s_[::-1], np.s_[-9:9], 1, -1, 3, ...]
KEYS = [key for count in (2, 3) for key in itertools.product(PARTS, repeat=count)][::3]


def outcome(make, key):
    """The values, and the array once they are overwritten, which shows whether they are a view."""
    array = make(VALUES)
    try:
        part = array[key]
    except IndexError:
        return None
    values = part.asnumpy().tolist()
    part *= 0
    return type(part), values, array.asnumpy().tolist()


@pytest.mark.parametrize("make", [mx.nd.array, mx.np.array])
def test_values_views_and_errors_are_the_same(make, monkeypatch):
    keys = [key for key in KEYS if key.count(...) < 2]
    with mx.np_shape(make is mx.np.array):
        short = [outcome(make, key) for key in keys]
        monkeypatch.setattr(slicing, "copied", lambda *_: None)
        assert short == [outcome(make, key) for key in keys]


def test_it_is_taken_and_has_a_gradient():
    array, key = mx.nd.array(VALUES), np.s_[::2, -1, 1:]
    array.attach_grad()
    with autograd.record():
        part = slicing.copied(array, array.shape, key, mx.nd.slice)
    part.backward()
    expected = np.zeros_like(VALUES)
    expected[key] = 1
    assert np.array_equal(array.grad.asnumpy(), expected)
