"""The model zoo's networks on one image."""

from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.libraries import Call, seed_gluon_weights
from benchmarks.workloads import seeded
from benchmarks.workloads.mxnet_networks import prediction

mx = import_module("mxnet")


def bind(model: str, shape: list[int], optimized: bool) -> Call:
    network, image = _hybridized(model, shape)
    if optimized:
        network.optimize_for(image, backend="MKLDNN", static_alloc=True, static_shape=True)
    return prediction(network, image)


def export(model: str, shape: list[int], path: str) -> None:
    network, image = _hybridized(model, shape)
    network(image)
    network.export(path)
    files = f"{path}-symbol.json", f"{path}-0000.params"
    mx.onnx.export_model(*files, [tuple(shape)], np.float32, path)


def _hybridized(model: str, shape: list[int]) -> tuple[Any, Any]:
    network = mx.gluon.model_zoo.vision.get_model(model)
    image = mx.nd.array(seeded.normal(shape, seed=1))
    network.initialize(mx.init.Zero())
    network(image)  # Settles the weights' shapes.
    seed_gluon_weights(network)
    network.hybridize(static_alloc=True, static_shape=True)
    return network, image
