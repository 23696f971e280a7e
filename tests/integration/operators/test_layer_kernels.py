"""What the operator table cannot say about the kernels of layers."""

import os
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, nd
from scipy import special

DIGESTS = """
import hashlib
import mxnet as mx
import numpy as np
from mxnet import autograd, nd

def show(*arrays):
    print(hashlib.sha256(b"".join(a.asnumpy().tobytes() for a in arrays)).hexdigest())
"""
MASKS = """
mx.random.seed(7)
for dtype in "float32", "float64", "float16":
    for shape, axes in ((5,), ()), ((33, 67), ()), ((700, 1001), ()), ((9, 5, 70), (1,)):
        for _ in range(2):
            show(nd.Dropout(nd.ones(shape, dtype=dtype), 0.3, "always", axes))
show(nd.random.uniform(shape=70_000))
"""
LAYERS = """
rng = np.random.default_rng(0)
x, channels, columns = (nd.array(rng.normal(size=n)) for n in ((5, 6, 47, 133), 6, 133))
for layer in (
    lambda: nd.LayerNorm(x, columns, columns),
    lambda: nd.LayerNorm(x, channels, channels, axis=1),
    lambda: nd.InstanceNorm(x, channels, channels),
    lambda: nd.L2Normalization(x, mode="channel"),
    lambda: nd.LeakyReLU(x, channels, act_type="prelu"),
    lambda: nd.LeakyReLU(x, act_type="gelu"),
    lambda: nd.Dropout(x, 0.3),
):
    for array in x, channels, columns:
        array.attach_grad()
    with autograd.record():
        y = layer()
    y.backward(nd.sin(x))
    show(y, x.grad, channels.grad, columns.grad)
show(nd.adam_update(x, x * 2, x * 3, x * x, lr=0.1, wd=0.01))
"""


def digests(script, **variables):
    command = [sys.executable, "-c", DIGESTS + "mx.random.seed(0)" + script]
    lines = subprocess.check_output(command, env=os.environ | variables, text=True).split()
    assert lines
    return lines


def test_dropout_draws_the_stock_masks():
    stock = digests(MASKS, MXNET_STOCK_OPERATORS="1")
    assert digests(MASKS) == stock
    assert digests(MASKS, MXNET_BATCHED_LINALG_ISA="baseline") == stock


def test_results_do_not_depend_on_the_threads():
    assert digests(LAYERS, OMP_NUM_THREADS="1") == digests(LAYERS, OMP_NUM_THREADS="3")


def test_bfloat16_layers_run_when_only_onednn_is_capped():
    tests = Path(__file__).parents[2] / "package/extension/test_bfloat16_layers.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    capped = os.environ | {"DNNL_MAX_CPU_ISA": "AVX2"}
    result = subprocess.run(command, env=capped, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout


def gelu(x):
    # SciPy's own rounding of x / sqrt(2) would cost more than the error that is allowed.
    wide = np.longdouble(x) / np.sqrt(np.longdouble(2))
    t = wide.astype("float64")
    square = np.longdouble(t) ** 2
    tail = special.erfcx(abs(t)) * np.exp(-square - 2 * t * (wide - t)) / 2
    return x * np.where(x < 0, tail, 1 - tail)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("kind", "reference"),
    [("gelu", gelu), ("elu", lambda x: np.where(x > 0, x, np.expm1(np.longdouble(x)) / 4))],
)
def test_rectifiers_are_accurate(kind, reference, dtype):
    """In float64, the reference takes half of the allowance."""
    ulps = 4 if (kind, dtype) == ("elu", "float32") else 8
    sizes = np.concatenate([np.linspace(0, 15, 100_001), np.geomspace(1e-30, 1, 1000)])
    x = np.concatenate([-sizes, sizes]).astype(dtype)
    actual = nd.LeakyReLU(nd.array(x, dtype=dtype), act_type=kind).asnumpy()
    expected = reference(x)
    assert (abs(actual - expected) / np.spacing(abs(expected).astype(dtype))).max() <= ulps


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("kind", "at_minus_infinity"), [("gelu", 0), ("elu", -0.25), ("leaky", -np.inf)]
)
def test_rectifiers_keep_special_values(kind, at_minus_infinity, dtype):
    x = nd.array([np.nan, np.inf, -np.inf, -0.0], dtype=dtype)
    y = nd.LeakyReLU(x, act_type=kind).asnumpy()
    np.testing.assert_array_equal(y, [np.nan, np.inf, at_minus_infinity, 0])
    assert np.signbit(y[3])


@pytest.mark.parametrize("trains", [False, True])
def test_random_slopes_reach_the_gradient(trains):
    x = -nd.ones(100)
    x.attach_grad()
    with autograd.record(train_mode=trains):
        y = nd.LeakyReLU(x, act_type="rrelu")[0]
    y.backward(train_mode=trains)
    np.testing.assert_array_equal(x.grad.asnumpy(), -y.asnumpy())
    assert (np.ptp(y.asnumpy()) > 0) == trains


def test_softmax_output_refuses_a_label_beyond_its_classes():
    x = nd.ones((2, 3))
    x.attach_grad()
    with autograd.record():
        y = nd.SoftmaxOutput(x, nd.array([0, 4]))  # 3 would be padding
    y.backward()
    with pytest.raises(mx.MXNetError, match="label must be between 0 and"):
        x.grad.asnumpy()


@pytest.mark.parametrize("shape", [(1, 1, 2, 2), (3, 6, 4, 14), (40, 3, 24, 24)], ids=str)
def test_halving_thin_images_favours_the_first_maximum(shape):
    values = np.random.default_rng(0).integers(-2, 2, shape).astype("float32")
    values.flat[3::37] = np.nan
    x = nd.array(values)
    x.attach_grad()
    with autograd.record():
        y = nd.Pooling(x, kernel=(2, 2), stride=(2, 2))
    head = np.arange(1, y.size + 1).reshape(y.shape)
    y.backward(nd.array(head))

    def corners(images):
        return np.stack([images[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], -1)

    np.testing.assert_array_equal(y.asnumpy(), corners(values).max(-1))
    expected = np.eye(4)[corners(values).argmax(-1)] * head[..., None]
    np.testing.assert_array_equal(corners(x.grad.asnumpy()), expected)
