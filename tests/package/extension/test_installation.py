"""The extension is in place, and what it assumes of this engine holds."""

import ctypes
import os
import platform
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from mxnet._conda import engine
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(system() != "linux", reason="the extension is for Linux")


def test_the_private_layouts_are_the_engines():
    probe = ctypes.CFUNCTYPE(ctypes.c_char_p)(("mxnet_extension_probe", mx.base._LIB))
    assert probe() == b""


@pytest.mark.skipif("MXNET_BATCHED_LINALG_ISA" in os.environ, reason="this run caps it")
def test_the_instruction_set_is_the_processors_best():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if platform.machine() == "aarch64":
        best = "NEON"
    elif {"avx512f", "avx512cd", "avx512dq"} <= flags:
        best = "AVX-512"
    else:
        best = "AVX2" if {"avx2", "fma"} <= flags else "SSE2"
    assert engine.linalg_path() == best


@pytest.mark.skipif(platform.machine() != "x86_64", reason="a new process is slow under emulation")
def test_the_command_lists_the_operators():
    listing = subprocess.check_output(
        [sys.executable, "-m", "mxnet.info", "--operators"], text=True
    )
    rows = [line.split() for line in listing.splitlines()]
    assert ["replaced", "softmax"] in rows and ["wrapped", "_npi_svd"] in rows


def test_relu_runs_on_a_convolutions_layout_and_keeps_nan():
    values = np.arange(-16, 16, dtype="float32").reshape(1, 16, 1, 2)
    values[..., 1] = np.nan
    weight = mx.nd.eye(16).reshape(16, 16, 1, 1)
    before = engine.operators()["Activation"]
    image = mx.nd.Convolution(
        mx.nd.array(values), weight, kernel=(1, 1), num_filter=16, no_bias=True
    )
    result = mx.nd.Activation(image, "relu").asnumpy()
    np.testing.assert_array_equal(result, np.maximum(values, 0))
    after = engine.operators()["Activation"]
    assert (after.ours, after.stock) == (before.ours + 1, before.stock)


def test_writing_through_a_view_keeps_the_rest_of_a_convolutions_result():
    values = np.arange(128, dtype="float32").reshape(2, 16, 2, 2)
    weight = mx.nd.eye(16).reshape(16, 16, 1, 1)
    image = mx.nd.Convolution(
        mx.nd.array(values), weight, kernel=(1, 1), num_filter=16, no_bias=True
    )
    mx.nd.zeros_like(mx.nd.ones((1, 16, 2, 2)), out=image[:1])
    values[0] = 0
    np.testing.assert_array_equal(image.asnumpy(), values)


def test_reshape_to_another_size_raises_for_a_c_caller():
    library, operator, array = mx.base._LIB, ctypes.c_void_p(), mx.nd.ones((2, 3))
    assert library.NNGetOpHandle(b"Reshape", ctypes.byref(operator)) == 0
    count, outputs = ctypes.c_int(0), ctypes.c_void_p()
    name, value = ctypes.c_char_p(b"shape"), ctypes.c_char_p(b"(5,)")
    arguments = [ctypes.byref(each) for each in (array.handle, count, outputs, name, value)]
    assert library.MXImperativeInvoke(operator, 1, *arguments[:3], 1, *arguments[3:]) != 0
    assert b"cannot reshape" in library.MXGetLastError()


def test_bad_tensordot_axes_raise_in_a_graph():
    a = mx.sym.var("a").as_np_ndarray()
    for axes in (5, ((7,), (0,))):
        with pytest.raises(mx.MXNetError, match=r"tensordot.*axes"):
            mx.sym.np.tensordot(a, a, axes).infer_shape(a=(2, 2))


def test_reshape_to_another_size_raises_inside_control_flow():
    def rows_of(F, x):
        return F.contrib.foreach(lambda row, _: (row.reshape((5,)), []), x, [])[0]

    block = mx.gluon.nn.HybridLambda(rows_of)
    block.hybridize()
    with pytest.raises(mx.MXNetError, match="cannot reshape"):
        block(mx.nd.ones((2, 3))).asnumpy()


@pytest.mark.parametrize(
    "call",
    [
        lambda z: mx.nd.linalg.syrk(z(0, 4)),
        lambda z: mx.nd.linalg.gelqf(z(0, 4))[1],
        lambda z: mx.nd.linalg.gemm2(z(0, 4), z(0, 4), transpose_b=True),
        lambda z: mx.nd.linalg.trsm(z(0, 0), z(0, 0)),
        lambda z: mx.nd.khatri_rao(z(0, 4), z(0, 4)),
    ],
)
def test_empty_arrays_raise_under_legacy_shapes(call):
    with pytest.raises(mx.MXNetError):
        call(lambda *shape: mx.nd.array(np.zeros(shape))).asnumpy()


@pytest.mark.parametrize("mode", ["rnn_tanh", "gru", "lstm"])
def test_dropout_between_recurrent_layers_has_its_gradient(mode):
    rng = np.random.default_rng(0)
    count = {"rnn_tanh": 1, "gru": 3, "lstm": 4}[mode] * 2 * 4 * 10
    x, weights, direction = (
        mx.nd.array(rng.normal(0, 0.5, shape), dtype="float64")
        for shape in ((3, 2, 4), count, count)
    )
    states = [mx.nd.zeros((2, 2, 4), dtype="float64")] * (1 + (mode == "lstm"))

    def loss(w, seed=1):
        mx.random.seed(seed)
        with mx.autograd.record():
            return mx.nd.RNN(x, w, *states, state_size=4, num_layers=2, mode=mode, p=0.5).sum()

    weights.attach_grad()
    loss(weights).backward()
    slope = (loss(weights + 1e-6 * direction) - loss(weights - 1e-6 * direction)) / 2e-6
    assert (weights.grad * direction).sum().asscalar() == pytest.approx(slope.asscalar(), rel=1e-5)
    assert loss(weights).asscalar() != loss(weights, seed=2).asscalar()
