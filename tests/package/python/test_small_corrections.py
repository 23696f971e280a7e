"""Faults in MXNet's Python code that need a line or two each."""

import mxnet as mx
import numpy as np
import pytest

MATRIX = np.arange(6, dtype="float32").reshape(2, 3)


def test_chi_square_mean():
    mx.random.seed(0)
    assert mx.np.random.chisquare(4, size=2000).asnumpy().mean() == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("name", ["uniform", "gamma", "beta"])
def test_samples_are_constants_to_backward(name):
    first = mx.np.array([0.5, 1.5])
    first.attach_grad()
    with mx.autograd.record():
        sample = getattr(mx.np.random, name)(first, mx.np.array([2.0, 3.0]))
        score = first * sample
    score.backward()
    assert first.grad.tolist() == sample.tolist()


def test_reshape_in_fortran_order():
    ours = mx.np.reshape(mx.np.array(MATRIX), (3, -1), order="F")
    assert ours.tolist() == MATRIX.reshape((3, -1), order="F").tolist()


def test_numpy_array_on_the_right():
    x = mx.np.array(MATRIX)
    x.attach_grad()
    with mx.autograd.record():
        y = x * MATRIX
    y.backward()
    assert x.grad.tolist() == MATRIX.tolist()
    x -= MATRIX.astype("float64")
    assert x.dtype == "float32"
    assert not x.asnumpy().any()


def test_zeros_like_with_context_and_out():
    out = mx.np.ones(2)
    mx.np.zeros_like(mx.np.ones(2), ctx=mx.cpu(), out=out)
    assert out.tolist() == [0, 0]


def test_cast_parameter_has_a_symbol_of_its_type():
    parameter = mx.gluon.Parameter("weight", shape=(1,))
    parameter.var()
    parameter.cast("float64")
    assert parameter.var().infer_type()[0] == [np.float64]


def test_full_poisson_loss_of_a_zero_count():
    loss = mx.gluon.loss.PoissonNLLLoss(compute_full=True)
    assert loss(mx.nd.zeros((1, 1)), mx.nd.zeros((1, 1))).asscalar() == 1


def test_transposed_convolution_shows_its_input_first():
    assert "2 -> 5" in repr(mx.gluon.nn.Conv2DTranspose(5, 1, in_channels=2))
