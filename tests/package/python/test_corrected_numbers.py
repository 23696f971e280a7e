"""Corrections in Python that change a number. MXNET_STOCK_OPERATORS undoes none of them."""

import mxnet as mx
import numpy as np
import pytest

MATRIX = [[1, 2, 3], [4, 5, 6]]
LONG = 2**53 + 1


def chi_square_mean():
    return round(float(mx.np.random.chisquare(4, size=2000).mean()))


def is_lognormal_out_positive():
    out = mx.np.zeros(100)
    mx.np.random.lognormal(size=100, out=out)
    return bool(out.asnumpy().min() > 0)


def first_variance():
    covariance = mx.np.array([[1, 3], [3, 10]])
    with mx.util.np_shape(True), mx.util.np_array(True):
        samples = mx.np.random.multivariate_normal(mx.np.zeros(2), covariance, size=20000)
        return round(float(samples.asnumpy()[:, 0].var()))


def assigned_long():
    target = mx.np.zeros(2, dtype="int64")
    target[0] = LONG
    return int(target.asnumpy()[0])


def written_by(function):
    out = mx.np.ones((2, 2))
    function(mx.np.zeros((2, 2)), out=out)
    return out.asnumpy().max()


def padding():
    return mx.np.pad(mx.np.ones((1, 1)), ((1, 1), (1, 1)), constant_values=7).asnumpy()[0, 0]


def type_with_integer_on_the_left():
    return (2 - mx.sym.var("x").as_np_ndarray()).infer_type(x="int32")[1][0]


def is_poisson_loss_of_zero_nan():
    loss = mx.gluon.loss.PoissonNLLLoss(compute_full=True)
    return bool(np.isnan(loss(mx.nd.zeros((1, 1)), mx.nd.zeros((1, 1))).asscalar()))


def bfloat16_bits():
    return int(
        mx.nd.array([1], dtype=np.dtype([("bfloat16", "uint16")])).asnumpy().view("uint16")[0]
    )


CASES = {
    "chisquare": (chi_square_mean, 4),
    "lognormal": (is_lognormal_out_positive, True),
    "multivariate_normal": (first_variance, 1),
    "norm": (lambda: mx.np.linalg.norm(mx.np.array(MATRIX), "inf").item(), 15),
    "mask": (lambda: mx.nd.array([5, 6])[[True, False]].asnumpy().tolist(), [5]),
    "long integer": (assigned_long, LONG),
    "zeros_like": (lambda: written_by(mx.np.zeros_like), 0),
    "vstack": (lambda: written_by(lambda x, out: mx.np.vstack([x[:1], x[1:]], out=out)), 0),
    "poisson": (is_poisson_loss_of_zero_nan, False),
    "fraction": (lambda: (mx.np.ones(1, dtype="int32") * 2.5).item(), 2.5),
    "left integer": (type_with_integer_on_the_left, np.int32),
    "pad": (padding, 7),
    "order": (lambda: mx.np.reshape(mx.np.array(MATRIX), 6, order="F")[1].item(), 4),
    "bfloat16": (bfloat16_bits, 0x3F80),
}


@pytest.fixture(params=["0", "1"], autouse=True)
def _with_and_without_the_switch(request, monkeypatch):
    monkeypatch.setenv("MXNET_STOCK_OPERATORS", request.param)


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_right(name):
    compute, right = CASES[name]
    mx.random.seed(0)
    assert compute() == right


def test_workers_get_a_seed():
    assert mx._compat.workers.PassSeeds([]).attach(0, [3]) != [3]
