"""Fused inference gives what the operators give one by one."""

import ctypes
import os
import subprocess
import sys

import mxnet as mx
import numpy as np
import pytest
from mxnet import gluon, info, nd
from mxnet._conda.engine import system
from mxnet.gluon import nn

pytestmark = pytest.mark.skipif(system() != "linux", reason="graphs are fused on Linux")


class Wired(gluon.HybridBlock):
    def __init__(self, wiring, *layers):
        super().__init__()
        self.wiring = wiring
        for layer in layers:
            self.register_child(layer)

    def hybrid_forward(self, F, x):
        return self.wiring(F, x, *self._children.values())


def chain(*layers):
    block = nn.HybridSequential()
    block.add(*layers)
    return block


def drawn(*shape, seed=0):
    return nd.array(np.random.default_rng(seed).standard_normal(shape))


def ready(block, x, **options):
    block.initialize()
    block(x)
    for seed, (name, each) in enumerate(block.collect_params().items()):
        values = drawn(*each.shape, seed=seed) / np.prod(each.shape[1:]) ** 0.5
        each.set_data(values.abs() + 0.5 if name.endswith("var") else values)
    block.hybridize(**options)
    return block


def listed(results):
    return [y.asnumpy() for y in (results if isinstance(results, list | tuple) else [results])]


def unfused(block, x):
    with mx.autograd.record(train_mode=False):
        return listed(block(x))


def assert_agrees(block, x):
    steps = info.fusion(block, x)
    assert "Not fused" not in steps
    for found, expected in zip(listed(block(x)), unfused(block, x), strict=True):
        largest = abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * largest)
    return steps.splitlines()


def attention(F, x, keys):
    scores = F.softmax(F.batch_dot(x, keys(x), transpose_b=True) * 0.25)
    return F.batch_dot(scores, x)


def relu6(F, x):
    return F.clip(x, 0, 6)


# The block, its input's shape, and how many steps it should take.
PATTERNS = {
    "normalised": (
        lambda: chain(nn.Conv2D(21, 3, 2, 1), nn.BatchNorm(), nn.PReLU()),
        (2, 3, 9, 8),
        1,
    ),
    "Winograd": (lambda: chain(nn.Conv2D(19, 3, 1, 1), nn.HybridLambda(relu6)), (1, 17, 11, 10), 1),
    "depthwise": (lambda: chain(nn.Conv2D(18, 3, 2, 1, groups=18), nn.GELU()), (2, 18, 7, 6), 1),
    "wide depthwise": (lambda: nn.Conv2D(5, 5, 1, 2, groups=5), (1, 5, 6, 13), 1),
    "grouped": (lambda: nn.Conv2D(6, (1, 3), dilation=2, groups=3), (2, 9, 4, 8), 1),
    "series": (lambda: nn.Conv1D(7, 2, dilation=3, activation="tanh"), (3, 4, 12), 1),
    "volume": (lambda: chain(nn.Conv3D(5, 3, (1, 2, 1), 1), nn.MaxPool3D()), (1, 2, 4, 6, 5), 2),
    "transposed": (lambda: chain(nn.Conv2DTranspose(5, 4, 2, 1), nn.BatchNorm()), (2, 6, 3, 4), 1),
    "pooled": (
        lambda: chain(nn.Conv2D(4, 1), nn.AvgPool2D(3, 2, 1, ceil_mode=True), nn.GlobalMaxPool2D()),
        (2, 3, 8, 7),
        3,
    ),
    "dense": (lambda: chain(nn.Dense(70, "sigmoid"), nn.Dropout(0.5), nn.Dense(3)), (7, 600), 2),
    "residual": (
        lambda: Wired(lambda F, x, a, b: F.relu(a(x) + b(x)), nn.Conv2D(8, 1), nn.Conv2D(8, 1)),
        (2, 3, 4, 5),
        2,
    ),
    "second reader": (
        lambda: Wired(lambda F, x, a: [F.relu(y := a(x)), y], nn.Conv2D(4, 1)),
        (1, 3, 4, 4),
        2,
    ),
    "another axis": (lambda: chain(nn.Conv2D(4, 1), nn.BatchNorm(axis=2)), (1, 3, 4, 4), 2),
    "joined": (
        lambda: Wired(lambda F, x, a, b: F.concat(a(x), b(x)), nn.Conv2D(3, 1), nn.Conv2D(5, 1)),
        (2, 3, 4, 5),
        3,
    ),
    "attention": (lambda: Wired(attention, nn.Dense(16, flatten=False)), (3, 5, 16), 2),
    "elementwise": (lambda: Wired(lambda F, x: F.tanh(x * 2 + 1) * x), (5, 37), 1),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_fused_and_right(name):
    make, shape, steps = PATTERNS[name]
    block = ready(make(), x := drawn(*shape))
    assert len(assert_agrees(block, x)) == steps
    spoilt = x.asnumpy()
    spoilt.flat[x.size // 2] = np.nan
    assert_agrees(block, nd.array(spoilt))
    assert_agrees(block, drawn(shape[0] + 1, *shape[1:]))


@pytest.mark.parametrize("kernel", [3, 5, (2, 5)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("width", [7, 17, 30])
def test_depthwise_windows_slide_to_the_edges(kernel, stride, width):
    x = drawn(2, 21, 9, width)
    for pad in range(4):
        assert_agrees(ready(nn.Conv2D(21, kernel, stride, pad, (2, 1), groups=21), x), x)


@pytest.mark.parametrize("kind", [gluon.rnn.RNN, gluon.rnn.LSTM, gluon.rnn.GRU])
@pytest.mark.parametrize("batch", [1, 5])
def test_recurrent_layers(kind, batch):
    x = drawn(4, batch, 6)
    assert_agrees(ready(kind(19, 2, bidirectional=batch > 1), x), x)


def test_a_masked_filter_sees_nothing_that_it_hides():
    block = ready(nn.Conv2D(16, 3, padding=1), x := drawn(1, 16, 12, 12))
    block.weight.data()[:, :, 2] = 0
    before = block(x).asnumpy()
    x[:, :, 7] = 1e6
    assert (block(x).asnumpy()[:, :, :7] == before[:, :, :7]).all()


def train_one_step(block, x):
    with mx.autograd.record():
        loss = block(x).square().mean()
    loss.backward()
    gluon.Trainer(block.collect_params(), "sgd", {"learning_rate": 0.5}).step(1)


def change_lent_memory(block, x):
    values = np.from_dlpack(block[0].weight.data())
    block(x).wait_to_read()
    ctypes.memset(values.ctypes.data, 0, values.nbytes // 2)


CHANGES = {
    "set_data": lambda block, x: block[0].weight.set_data(-block[0].weight.data()),
    "a slice": lambda block, x: block[0].weight.data()[1].__setitem__(slice(None), 1),
    "NumPy": lambda block, x: block[0].bias.data().__setitem__(slice(None), np.arange(4) * 9),
    "statistics": lambda block, x: block[1].running_mean.data().__isub__(1),
    "training": train_one_step,
    "lent memory": change_lent_memory,
}


@pytest.mark.parametrize("options", [{}, {"static_alloc": True, "static_shape": True}])
@pytest.mark.parametrize("change", CHANGES)
def test_new_weights_are_used(change, options):
    x = drawn(2, 3, 5, 5)
    block = ready(chain(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Dense(2)), x, **options)
    before = block(x).asnumpy()
    CHANGES[change](block, x)
    assert_agrees(block, x)
    assert abs(block(x).asnumpy() - before).max() > 1e-2


@pytest.fixture
def exported(tmp_path):
    block = ready(chain(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu")), drawn(2, 3, 5, 5))
    expected = unfused(block, drawn(2, 3, 5, 5))[0]
    block(drawn(2, 3, 5, 5))
    block.export(str(tmp_path / "model"))
    return tmp_path / "model", expected


def test_the_export_is_the_users_graph(exported):
    graph = mx.sym.load(f"{exported[0]}-symbol.json")
    assert sum(name.endswith("_output") for name in graph.get_internals().list_outputs()) == 3


def test_an_executor_is_fused_until_a_monitor_watches(exported):
    graph, weights, statistics = mx.model.load_checkpoint(str(exported[0]), 0)
    executor = graph.bind(mx.cpu(), weights | {"data": drawn(2, 3, 5, 5)}, aux_states=statistics)
    assert len(info.fusion(executor.forward).splitlines()) == 1
    np.testing.assert_allclose(executor.outputs[0].asnumpy(), exported[1], atol=1e-5)
    seen = []
    executor.set_monitor_callback(lambda name, _: seen.append(name))
    executor.forward()[0].wait_to_read()
    assert len(seen) >= 3


def test_a_graph_with_an_empty_part_is_left_to_the_engine():
    parts = mx.sym.split_v2(mx.sym.var("x"), (0, 2), axis=1)
    (found,) = parts[2].eval(x=nd.array([[1, 2, 3]]))
    assert found.asnumpy().tolist() == [[3]]


def test_a_graph_whose_shapes_follow_its_values_is_left_to_the_engine():
    x = mx.sym.var("x")
    (found,) = (mx.sym.contrib.boolean_mask(x, x > 1) + 1).eval(x=nd.array([1, 2, 3]))
    assert found.asnumpy().tolist() == [3, 4]


def test_a_hook_sees_every_operator():
    block, seen = ready(chain(nn.Dense(3, "relu")), x := drawn(2, 3)), []
    block(x)
    block.register_op_hook(lambda name, op, array: seen.append(op))
    block(x).wait_to_read()
    assert seen == [b"FullyConnected", b"Activation"]


def test_the_c_predict_api_is_fused(exported):
    prefix, expected = exported
    library, predictor, uint = mx.base._LIB, ctypes.c_void_p(), ctypes.c_uint
    graph, weights = (prefix.with_name(f"model-{end}") for end in ("symbol.json", "0000.params"))
    files = graph.read_bytes(), weights.read_bytes(), weights.stat().st_size
    inputs = 1, (ctypes.c_char_p * 1)(b"data"), (uint * 2)(0, 4), (uint * 4)(2, 3, 5, 5)
    assert library.MXPredCreate(*files, 1, 0, *inputs, ctypes.byref(predictor)) == 0
    x, y = drawn(2, 3, 5, 5).asnumpy(), np.empty_like(expected)
    assert library.MXPredSetInput(predictor, b"data", x.ctypes, x.size) == 0
    assert len(info.fusion(library.MXPredForward, predictor).splitlines()) == 1
    assert library.MXPredGetOutput(predictor, 0, y.ctypes, y.size) == 0
    assert library.MXPredFree(predictor) == 0
    np.testing.assert_allclose(y, expected, atol=1e-5)


@pytest.mark.skipif("MXNET_TEST_EMULATED" in os.environ, reason="a new process is slow there")
@pytest.mark.parametrize(("switch", "start"), [("1", "Convolution"), ("0", "Not fused")])
def test_the_command_and_the_switch(exported, switch, start):
    command = [sys.executable, "-m", "mxnet.info", "--fusion", f"{exported[0]}-symbol.json"]
    variables = os.environ | {"MXNET_FUSE_GRAPHS": switch}
    assert subprocess.check_output([*command, "2,3,5,5"], env=variables, text=True).startswith(
        start
    )
