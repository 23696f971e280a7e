"""The command finds a model's files and inputs, and checks what it exports."""

import json
import re
import sys

import mxnet as mx
import numpy as np
import onnxruntime
import pytest
from mxnet.gluon import nn

DATA = mx.sym.var("data")


def run(**inputs):
    return onnxruntime.InferenceSession("m.onnx").run(None, inputs)[0]


def signature():
    return {i.name: (i.type, i.shape) for i in onnxruntime.InferenceSession("m.onnx").get_inputs()}


def difference(printed):
    return float(re.search(r"largest difference is (\S+),", printed)[1])


def save(symbol, epoch=0, **weights):
    arrays = {name: mx.nd.array(array, dtype=array.dtype) for name, array in weights.items()}
    mx.model.save_checkpoint("m", epoch, symbol, arrays, {})


@pytest.fixture
def checkpoints():
    """A Module's, with a label. Its weight is the epoch."""
    dense = mx.sym.FullyConnected(DATA, num_hidden=1, no_bias=True, name="fc")
    for epoch in (2, 10):
        save(mx.sym.LinearRegressionOutput(dense), epoch, fc_weight=np.full((1, 3), epoch, "f"))


@pytest.mark.parametrize(
    ("source", "epoch"),
    [
        ("m", 10),
        ("m-symbol.json", 10),
        ("m-0002.params", 2),
        ("m --epoch 2", 2),
        ("m-symbol.json --weights m-0002.params", 2),
    ],
)
def test_ways_to_name_a_checkpoint(checkpoints, converted, source, epoch):
    assert difference(converted(f"{source} m.onnx --shape 1,3")) < 1e-4
    assert run(data=np.ones((1, 3), "f")) == 3 * epoch


@pytest.mark.parametrize(
    ("text", "shape"),
    [("4x3", [4, 3]), ("data=(4,3)", [4, 3]), ("batch,3", ["batch", 3]), ("x:5,3", ["x", 3])],
)
def test_ways_to_write_a_shape(checkpoints, converted, text, shape):
    converted(f"m m.onnx --shape {text}")
    assert signature() == {"data": ("tensor(float)", shape)}


def test_several_inputs_with_types(converted):
    words = mx.sym.Embedding(mx.sym.var("tokens"), input_dim=9, output_dim=2, name="e")
    masked = mx.sym.SequenceMask(words, mx.sym.var("lengths"), use_sequence_length=True, axis=1)
    save(masked, e_weight=np.arange(18, dtype="f").reshape(9, 2))
    printed = converted("m m.onnx --shape lengths=n --shape n,t:4 --dtype tokens=int32")
    assert difference(printed) == 0
    assert signature() == {
        "tokens": ("tensor(int32)", ["n", "t"]),
        "lengths": ("tensor(float)", ["n"]),
    }


def test_the_weights_imply_the_input_type(converted):
    save(DATA + mx.sym.var("offset"), offset=np.ones(2, "float64"))
    converted("m m.onnx --shape 2")
    assert signature() == {"data": ("tensor(double)", [2])}


def test_examples_give_shapes_and_values(checkpoints, converted, refusal):
    np.savez("real.npz", data=np.full((5, 3), 100.0))
    assert "in values up to 3e+03" in converted("m m.onnx --examples real.npz")
    assert signature() == {"data": ("tensor(float)", [5, 3])}
    assert "has the shape (5, 3)" in refusal("m m.onnx --examples real.npz --shape 4,3 --overwrite")


def test_a_network_from_numpy_mode(converted):
    with mx.np_shape(), mx.np_array():
        net = nn.HybridSequential()
        net.add(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Dense(3))
        net.initialize()
        net.hybridize()
        expected = net(mx.np.ones((1, 1, 4, 4))).asnumpy()
        net.export("m")
    assert difference(converted("m m.onnx --shape n,1,4,4")) < 1e-5
    np.testing.assert_allclose(run(data=np.ones((1, 1, 4, 4), "f")), expected, atol=1e-6)


def test_random_outputs_are_compared_by_shape(converted):
    save(mx.sym.Group([mx.sym.sample_normal(DATA, DATA, name="draw"), DATA * 2]))
    printed = converted("m m.onnx --shape 8")
    assert difference(printed) == 0 and "shape only: draw_output" in printed


@pytest.mark.parametrize("fault", [0.5, np.nan])
def test_a_wrong_file_is_not_written(converted, refusal, monkeypatch, fault):
    export = mx.onnx.export_model
    monkeypatch.setattr(
        mx.onnx,
        "export_model",
        lambda s, w, *rest, **options: export(
            s, {"offset": np.full(2, fault, "f")}, *rest, **options
        ),
    )
    save(DATA + mx.sym.var("offset"), offset=np.zeros(2, "f"))
    assert "differs from MXNet's" in refusal("m m.onnx --shape 2")
    assert "difference" not in converted("m m.onnx --shape 2 --no-check")


def test_missing_packages(checkpoints, converted, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "Not checked: onnxruntime is not installed" in converted("m m.onnx --shape 1,3")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "need the package onnx" in refusal("m other.onnx --shape 1,3")


def test_an_unsupported_operator_is_named(refusal):
    save(mx.sym.contrib.MultiBoxPrior(DATA))
    assert "MultiBoxPrior" in refusal("m m.onnx --shape 1,1,2,2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m m.onnx", "no shape for data: add one like --shape data="),
        ("m m.onnx --shape 1,4", "Shape inconsistent"),
        ("m m.onnx --shape 0,3", "cannot read the shape '0,3'"),
        ("m m.onnx --shape 1,,3", "cannot read the shape"),
        ("m m.onnx --shape image=1,3", "fits no input; the model has data"),
        ("m m.onnx --shape 1,3 --shape 1,3", "fits no input"),
        ("m m.onnx --shape data=1,3 --shape data=2,3", "given twice"),
        ("m m.onnx --shape 1,3 --dtype real", "there is no type 'real'"),
        ("m m.onnx --shape 1,3 --epoch 3", "no epoch 3, only [2, 10]"),
        ("m m.onnx --shape 1,3 --weights other.npz", "the weights have no fc_weight"),
        ("other.npz m.onnx --shape 1,3", "there is no other-symbol.json"),
    ],
)
def test_refusals(checkpoints, refusal, line, message):
    np.savez("other.npz", weight=np.ones((1, 3), "f"))
    assert message in refusal(line)


def test_the_files_of_mxnet_2(converted):
    graph = json.loads(mx.sym.FullyConnected(DATA, num_hidden=2, no_bias=True, name="fc").tojson())
    graph["attrs"] = {"is_np_shape": ["int", 1], "mxnet_version": ["int", 20000]}
    weight, x = np.arange(6, dtype="f").reshape(2, 3), np.ones((1, 3), "f")
    with open("m-symbol.json", "w") as symbol, open("m-0000.params", "wb") as weights:
        json.dump(graph, symbol)
        np.savez(weights, **{"arg:fc_weight": weight})
    converted("m m.onnx --shape 1,3")
    np.testing.assert_allclose(run(data=x), x @ weight.T)
    converted("m-0000.params m.npz")
    np.testing.assert_array_equal(np.load("m.npz")["arg:fc_weight"], weight)
