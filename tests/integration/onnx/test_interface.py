"""The public functions: arguments, files, refusals, users' converters and a missing onnx."""

import importlib
import os
import subprocess
import sys

import mxnet as mx
import numpy as np
import onnx
import pytest
from mxnet.gluon import nn
from onnx import helper

EXPORTER = "mxnet.onnx.mx2onnx"
GRAPH = importlib.import_module(f"{EXPORTER}._export_onnx")
HELPERS = f"{EXPORTER}._op_translations._op_translations_opset13"
export_model = mx.contrib.onnx.export_model
x = mx.sym.var("x")


def test_files_with_any_names_give_a_model_of_fixed_versions(bridge, tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Dense(300), nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(2))
    net.initialize()
    net.hybridize()
    data = bridge.data((2, 3))
    wanted = net(mx.nd.array(data)).asnumpy()
    net.export(str(tmp_path / "net"))
    symbol = (tmp_path / "net-symbol.json").rename(tmp_path / "graph.json")
    params = (tmp_path / "net-0000.params").rename(tmp_path / "best-weights.params")
    assert export_model(symbol, params, [data.shape], np.float32, bridge.path) == bridge.path
    model = onnx.load(bridge.path)
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [entry.version for entry in model.opset_import]) == (7, [13])
    assert [entry.name for entry in model.graph.input] == ["data"]
    bridge.compare(bridge.runtime({"data": data}), [wanted])

    block = mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())
    bridge.compare([block(mx.nd.array(data)).asnumpy()], [wanted])
    metadata = mx.contrib.onnx.get_model_metadata(bridge.path)
    assert metadata["input_tensor_data"][0][:2] == ("data", (2, 3))


def test_gluon_block_takes_indices_as_floats_and_trains(bridge):
    nodes = [
        helper.make_node("Add", ["ids", "one"], ["shifted"]),
        helper.make_node("Gather", ["table", "shifted"], ["y"], name="lookup"),
    ]
    table = bridge.data((4, 3))
    bridge.save(nodes, {"ids": np.array([0, 2])}, {"one": np.array(1), "table": table}, 17)
    assert mx.contrib.onnx.import_model(bridge.path)[0].list_outputs() == ["lookup_output"]
    block = mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())
    with mx.autograd.record():
        rows = block(mx.nd.array([0, 2]))
    rows.backward()
    np.testing.assert_array_equal(rows.asnumpy(), table[[1, 3]])
    assert block.collect_params()["table"].grad().asnumpy()[:, 0].tolist() == [0, 1, 0, 1]


def test_outputs_keep_their_order_even_with_equal_names(bridge):
    first = mx.sym.exp(x, name="same")
    symbol = mx.sym.Group([mx.sym.sin(first, name="same"), first, first, *mx.sym.split(x, 12)])
    feed = {"x": bridge.data((2, 12))}
    bridge.export(symbol, {}, feed)
    bridge.check_export(symbol, {}, feed)


def test_nothing_is_printed(bridge, capsys):
    bridge.export(x * 2, {}, {"x": bridge.data((2,))})
    mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())
    mx.contrib.onnx.get_model_metadata(bridge.path)
    bridge.imported()
    assert capsys.readouterr().out == ""


def test_block_with_none_among_its_outputs_exports(bridge, tmp_path):
    net = nn.HybridLambda(lambda F, x: (None, (x + 1, None), x * 2))
    net.hybridize()
    first, (second, third), fourth = net(mx.nd.array([3]))
    assert (first, second.asscalar(), third, fourth.asscalar()) == (None, 4, None, 6)
    net.export(str(tmp_path / "net"))
    feed = {"data": np.float32([3])}
    bridge.export(tmp_path / "net-symbol.json", {}, feed)
    assert np.ravel(bridge.runtime(feed)).tolist() == [4, 6]


def test_empty_input_is_a_constant(bridge):
    feed = {"x": bridge.data((2, 3)), "past": bridge.data((0, 3))}
    bridge.save([helper.make_node("Concat", ["past", "x"], ["y"], axis=0)], feed, {}, 17)
    bridge.check_import(feed)


def test_model_without_inputs_is_no_block(bridge):
    bridge.save([helper.make_node("Neg", ["c"], ["y"])], {}, {"c": bridge.data((2,))}, 17)
    bridge.check_import({})
    with pytest.raises(NotImplementedError, match="no input"):
        mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())


def test_mixed_precision_casts_are_kept(bridge):
    symbol = mx.sym.amp_cast(mx.sym.amp_cast(x, "float16"), "float32") - x
    feed = {"x": bridge.data((2, 3))}
    bridge.export(symbol, {}, feed)
    assert bridge.check_export(symbol, {}, feed)[0].any()


@pytest.mark.parametrize(
    ("op", "inputs", "outputs", "wanted"),
    [
        ("Softplus", ["x"], ["y"], [0.5, 0.5, 0.25]),
        ("ReduceLogSumExp", ["x"], ["y"], [3 / 7, 3 / 7, 1 / 7]),
        ("LogSoftmax", ["x"], ["y"], [-2 / 7, -2 / 7, 4 / 7]),
        ("TopK", ["x", "k"], ["y", "indices"], [1, 1, 0]),
    ],
)
def test_composed_operators_have_gradients_at_ties(bridge, op, inputs, outputs, wanted):
    data = mx.nd.array([0, 0, -np.log(3)])
    node = helper.make_node(op, inputs, outputs)
    bridge.save([node], {"x": data.asnumpy()}, {"k": np.array([2])}, 17, outputs)
    block = mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())
    data.attach_grad()
    with mx.autograd.record():
        result = block(data)
    (result[0] if len(outputs) > 1 else result).backward()
    np.testing.assert_allclose(data.grad.asnumpy(), wanted, rtol=1e-5)


def test_label_is_not_an_input(bridge):
    symbol = mx.sym.Group([mx.sym.SoftmaxOutput(x, name="softmax"), x * 2])
    bridge.export(symbol, {}, {"x": bridge.data((2, 3))})
    assert [entry.name for entry in onnx.load(bridge.path).graph.input] == ["x"]


@pytest.mark.parametrize(
    ("symbol", "shapes", "error", "cause"),
    [
        (mx.sym.gamma(mx.sym.cbrt(x)), [(2,)], NotImplementedError, "cbrt, gamma"),
        (mx.sym.Dropout(x, mode="always", name="d"), [(2,)], NotImplementedError, "'d': mode"),
        (mx.sym.sqrt(mx.sym.cast(x, "int32")), [(2,)], NotImplementedError, "no valid ONNX form"),
        (mx.sym.FullyConnected(x, num_hidden=1, name="f"), [(2, 2)], ValueError, "f_weight"),
        (x * 2, [(None, 3)], ValueError, "dynamic_input_shapes"),
        (x * 2, (2, 3), ValueError, "one shape for each input"),
    ],
)
def test_failed_export_names_the_cause_and_keeps_the_old_file(
    tmp_path, symbol, shapes, error, cause
):
    target = tmp_path / "model.onnx"
    target.write_text("old")
    with pytest.raises(error, match=cause):
        export_model(symbol, {}, shapes, np.float32, str(target))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_import_follows_the_standard_domains_opset(bridge):
    feed = {"x": bridge.data((2, 3, 4))}
    bridge.save([helper.make_node("Softmax", ["x"], ["y"])], feed, {}, 11)
    model = onnx.load(bridge.path)
    model.opset_import.append(helper.make_opsetid("org.example", 20))
    onnx.save(model, bridge.path)
    bridge.check_import(feed)


def test_import_refuses_a_namesake_from_another_domain(bridge):
    node = helper.make_node("Relu", ["x"], ["y"], domain="org.example")
    bridge.save([node], {"x": bridge.data((2,))}, {}, 17)
    with pytest.raises(NotImplementedError, match=r"org\.example\.Relu"):
        bridge.imported()


def test_users_converter_is_called(bridge, monkeypatch):
    monkeypatch.setattr(GRAPH.MXNetGraph, "registry_", {})
    helpers = importlib.import_module(HELPERS)

    @GRAPH.MXNetGraph.register("degrees")
    def degrees(node, **kwargs):
        name, inputs, _ = helpers.get_inputs(node, kwargs)
        factor = np.float32(180 / np.pi)
        helpers.create_const_scalar_node("factor", factor, kwargs)
        return [helper.make_node("Mul", [*inputs, "factor"], [name])]

    symbol, feed = mx.sym.degrees(x + 1) * 2, {"x": bridge.data((2, 3))}
    bridge.export(symbol, {}, feed)
    bridge.check_export(symbol, {}, feed)


def test_attributes_are_never_evaluated():
    helpers = importlib.import_module(HELPERS)
    assert helpers.parse_helper({"pad": "(1, 2)"}, "pad") == (1, 2)
    with pytest.raises(ValueError, match="malformed"):
        helpers.parse_helper({"pad": "(1|2, 2)"}, "pad")


WITHOUT_ONNX = """
import importlib, pkgutil, sys
import mxnet as mx
assert "onnx" not in sys.modules
sys.modules["onnx"] = None
for package in map(importlib.import_module, sys.argv[1:]):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
mx.contrib.onnx.export_model(mx.sym.var("x"), {}, [(1,)])
"""


def test_onnx_is_optional(tmp_path):
    command = [sys.executable, "-c", WITHOUT_ONNX, "mxnet._onnx", "mxnet.contrib.onnx", EXPORTER]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "ImportError: ONNX export and import need the package onnx" in result.stderr
    assert not os.listdir(tmp_path)
