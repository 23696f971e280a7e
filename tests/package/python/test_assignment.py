"""Masks, overlapping values, long integers and bfloat16."""

import mxnet as mx
import numpy as np
import pytest

VALUES = np.arange(1, 13, dtype="float32").reshape(3, 4)
ROWS, COLUMNS = np.array([False, True, True]), np.array([True, False, False, True])


@pytest.fixture(params=["nd", "np"])
def module(request):
    with mx.util.np_shape(request.param == "np"), mx.util.np_array(request.param == "np"):
        yield getattr(mx, request.param)


@pytest.mark.parametrize("spell", [np.array, np.ndarray.tolist, mx.nd.array])
@pytest.mark.parametrize(
    "key",
    [(ROWS,), (VALUES > 6,), (VALUES > 99,), (..., COLUMNS), (1, COLUMNS), (ROWS, slice(1, 3))],
)
def test_masks(module, spell, key):
    def spelt(mask):
        return spell(mask, dtype=bool) if spell is mx.nd.array else spell(mask)

    ours = tuple(spelt(part) if isinstance(part, np.ndarray) else part for part in key)
    ours = ours[0] if len(ours) == 1 else ours
    array, expected = module.array(VALUES), VALUES.copy()
    assert array[ours].asnumpy().tolist() == expected[key].tolist()
    array[ours] = expected[key] = -1
    assert array.asnumpy().tolist() == expected.tolist()


def test_mask_of_another_length(module):
    with pytest.raises(IndexError, match="boolean index"):
        module.array(VALUES)[COLUMNS] = 0


def test_gradient_through_a_mask():
    x = mx.nd.array([1, 2, 3])
    x.attach_grad()
    with mx.autograd.record():
        y = x[ROWS] * 2
    y.backward()
    assert x.grad.asnumpy().tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("target", "source"),
    [np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[::-1, :], np.s_[[2, 0, 1], :], np.s_[[1, 2], :2]],
)
def test_overlap(module, target, source):
    array, expected = module.array(VALUES), VALUES.copy()
    array[target], expected[target] = array[source], VALUES[source]
    assert array.asnumpy().tolist() == expected.tolist()


@pytest.mark.parametrize("key", [0, slice(None), [0]])
@pytest.mark.parametrize("number", [2**60 + 1, np.int64(-(2**60) - 1)])
def test_long_integers(module, key, number):
    array = module.zeros(2, dtype="int64")
    array[key] = number
    assert array.asnumpy().tolist()[0] == int(number)
    assert module.full((1,), number, dtype="int64").asnumpy().tolist() == [int(number)]


@pytest.mark.parametrize(
    "make",
    [
        lambda values: mx.nd.array(values).astype("bfloat16"),
        lambda values: mx.np.array(values).astype("bfloat16"),
        lambda values: mx.nd.array(values, dtype="bfloat16"),
        lambda values: mx.nd.cast(mx.nd.array(values), "bfloat16"),
        lambda values: mx.sym.cast(mx.sym.var("x"), "bfloat16").eval(x=mx.nd.array(values))[0],
    ],
)
def test_bfloat16_by_name(make):
    assert make([2, 257]).astype("float32").asnumpy().tolist() == [2, 256]
