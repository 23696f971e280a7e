"""Whole models under our fusion, and under the engine's own fusion and quantisation."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import gluon, info, nd, sym
from mxnet.contrib.quantization import quantize_model

ZOO = ["alexnet", "densenet121", "inceptionv3", "mobilenet0.5", "mobilenetv2_0.5"]
ZOO += ["resnet18_v2", "resnet50_v1", "squeezenet1.1", "vgg11_bn"]


def error(found, expected):
    return abs(found.asnumpy() - expected.asnumpy()).max() / abs(expected.asnumpy()).max()


@pytest.mark.parametrize("name", ZOO)
def test_a_family_of_the_zoo_agrees_with_its_unfused_run(name):
    mx.random.seed(0)
    model, size = gluon.model_zoo.vision.get_model(name), 299 if "inception" in name else 224
    model.initialize(mx.init.Xavier())
    x = nd.random.normal(shape=(1, 3, size, size))
    with mx.autograd.train_mode():
        model(x)  # moves the statistics
    expected = model(x)
    model.hybridize()
    assert "Not fused" not in info.fusion(model, x)
    assert error(model(x), expected) < 1e-4


def layer(x, name):
    return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=16, name=name)


def relu(x):
    return sym.Activation(x, act_type="relu")


GRAPHS = {
    "residual": lambda x: relu(layer(y := relu(layer(x, "a")), "b") + y),
    "signed sum": lambda x: layer(x, "a") + layer(x, "b"),
    "second reader": lambda x: relu(y := layer(x, "a")) * y,
    "ReLU6": lambda x: layer(sym.clip(layer(x, "a"), 0, 6), "b"),
    "sigmoid": lambda x: layer(sym.Activation(layer(x, "a"), act_type="sigmoid"), "b"),
    "another axis": lambda x: sym.BatchNorm(layer(x, "a"), axis=2, fix_gamma=False),
    "dense": lambda x: sym.FullyConnected(relu(layer(x, "a")), num_hidden=40, name="b"),
}


@pytest.fixture(params=GRAPHS)
def model(request):
    graph, rng = GRAPHS[request.param](sym.var("data")), np.random.default_rng(0)
    arguments, _, states = graph.infer_shape(data=(4, 16, 16, 8))
    weights = {
        name: nd.array(rng.standard_normal(shape) / (name == "data" or np.prod(shape[1:]) ** 0.5))
        for name, shape in zip(graph.list_arguments(), arguments, strict=True)
    }
    names = graph.list_auxiliary_states()
    states = {n: nd.array(rng.uniform(0.5, 2, s)) for n, s in zip(names, states, strict=True)}
    return graph, weights, states


def predict(graph, weights, states, is_fused=True):
    weights = {name: weights[name] for name in graph.list_arguments()}
    gradients = None if is_fused else {"data": weights["data"].copy()}
    return graph.bind(mx.cpu(), weights, gradients, aux_states=states).forward()[0]


def test_the_engines_fusion_changes_no_result(model):
    graph, weights, states = model
    fused = graph.get_backend_symbol("MKLDNN")
    assert "_sg_mkldnn" in fused.tojson()
    executor = fused.bind(mx.cpu(), weights, aux_states=states)
    for _ in range(2):
        assert error(executor.forward()[0], predict(*model, is_fused=False)) < 1e-5
        weights["a_weight"] *= -1


@pytest.mark.parametrize("calibration", ["naive", "none"])
def test_int8_stays_near_float32(model, calibration):
    graph, weights, states = model
    expected, data = predict(*model, is_fused=False), weights.pop("data")
    small, weights, states = quantize_model(
        graph.get_backend_symbol("MKLDNN_QUANTIZE"),
        weights,
        states,
        label_names=(),
        calib_mode=calibration,
        calib_data=mx.io.NDArrayIter(data, batch_size=4),
    )
    small = small.get_backend_symbol("MKLDNN_QUANTIZE")
    assert "quantize" in small.tojson()
    assert error(predict(small, weights | {"data": data}, states), expected) < 0.06
