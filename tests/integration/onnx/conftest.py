"""Runs one model in MXNet and in onnxruntime, in either direction."""

import functools

import mxnet as mx
import numpy as np
import onnx
import onnxruntime
import pytest
from mxnet._onnx.exporter import sampling
from mxnet._onnx.exporter.registry import CONVERTERS


def arrays(feed):
    shaped = np.asarray if mx.is_np_shape() else np.atleast_1d
    return {name: mx.nd.array(shaped(value), dtype=value.dtype) for name, value in feed.items()}


class Bridge:
    def __init__(self, path):
        self.path = str(path)
        self.random = np.random.default_rng(0)

    def data(self, spec):
        """An array as it is, or normal float32 values of a shape."""
        if isinstance(spec, tuple):
            return np.asarray(self.random.standard_normal(spec), np.float32)
        return np.array(spec, np.float32) if isinstance(spec, list) else spec

    def export(self, symbol, params, feed, **options):
        shapes, types = [a.shape for a in feed.values()], [a.dtype for a in feed.values()]
        mx.contrib.onnx.export_model(symbol, params, shapes, types, self.path, **options)

    def mxnet(self, symbol, params, feed):
        values = {**params, **arrays(feed)}
        args = {name: values[name] for name in symbol.list_arguments()}
        states = {name: values[name] for name in symbol.list_auxiliary_states()}
        executor = symbol.bind(mx.cpu(), args, aux_states=states, grad_req="null")
        return [output.asnumpy() for output in executor.forward()]

    def session(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.path, options)

    def runtime(self, feed):
        return self.session().run(None, feed)

    def check_export(self, symbol, params, feed):
        wanted, found = self.mxnet(symbol, params, feed), self.runtime(feed)
        assert [a.dtype for a in found] == [a.dtype for a in wanted]
        self.compare(found, wanted)
        return wanted

    def imported(self):
        symbol, args, states = mx.contrib.onnx.import_model(self.path)
        return functools.partial(self.mxnet, symbol, {**args, **states})

    def check_import(self, *feeds):
        model = self.imported()
        for feed in feeds:
            wanted = [np.atleast_1d(array) for array in self.runtime(feed)]
            found = model(
                {k: v.astype(np.float32) if v.dtype == bool else v for k, v in feed.items()}
            )
            assert [a.dtype for a in found] == [
                np.float32 if a.dtype == bool else a.dtype for a in wanted
            ]
            self.compare(found, wanted)

    def save(self, nodes, feed, constants, opset, outputs=("y",), shapes=None):
        helper = onnx.helper
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(a.dtype), (shapes or {}).get(name, a.shape)
            )
            for name, a in feed.items()
        ]
        weights = [onnx.numpy_helper.from_array(a, name) for name, a in constants.items()]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(nodes, "test", inputs, results, weights)
        opsets = [helper.make_opsetid("", opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), self.path)

    @staticmethod
    def compare(found, wanted):
        assert [a.shape for a in found] == [a.shape for a in wanted]
        for got, expected in zip(found, wanted, strict=True):
            if expected.dtype.kind in "iub":
                np.testing.assert_array_equal(got, expected)
                continue
            tolerance = 1e-2 if expected.dtype == np.float16 else 1e-4
            got, expected = got.astype(float), expected.astype(float)
            scale = np.abs(expected[np.abs(expected) < 1e30]).max(initial=0)
            np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance * scale)


@pytest.fixture
def samplers():
    return {op for op, converter in CONVERTERS.items() if converter.__module__ == sampling.__name__}


@pytest.fixture
def bridge(tmp_path):
    mx.random.seed(0)
    onnxruntime.set_seed(20_201_109)
    return Bridge(tmp_path / "model.onnx")
