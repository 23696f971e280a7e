"""Runs programs that arrive as lines of JSON, and answers each with its first difference."""

import contextlib
import json
import os
import sys
import traceback
import warnings

import mxnet as mx
import numpy as np
import torch

from .program import Graph, Reference

OLD = 1  # what each gradient holds before a call


def seeded(seed, *shape):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, "float32")


def weights_of(graph, seed):
    values = {}
    for number, (name, shape) in enumerate(graph.parameters.items()):
        drawn = seeded(100 * seed + number, *shape)
        fan_in = np.prod(shape[1:]) if shape[0] > 1 else 1
        values[name] = (
            abs(drawn) + 0.5 if name.endswith("moving") else drawn / np.float32(fan_in**0.5)
        )
    return values


def heads_of(outputs):
    return [seeded(number, *output.shape) for number, output in enumerate(outputs)]


class InTorch:
    def __init__(self, graph, dtype):
        self.graph, self.dtype = graph, dtype

    def set_weights(self, values):
        self.weights = {name: torch.tensor(x, dtype=self.dtype) for name, x in values.items()}

    def call(self, x, mode, requests):
        self.reference = Reference(mode == "train")
        arrays = {"data": torch.tensor(x, dtype=self.dtype), **self.weights}
        wanted = [name for name, request in requests.items() if request != "null"]
        arrays |= {name: arrays[name].clone().requires_grad_() for name in wanted}
        outputs = self.graph.evaluate("torch", self.reference, arrays["data"], arrays)
        found = {f"output {number}": y for number, y in enumerate(outputs)} | self.weights
        if mode != "predict":
            pairs = zip(outputs, heads_of(outputs), strict=True)
            sum((y * torch.tensor(head)).sum() for y, head in pairs).backward()
            for name in wanted:
                found[f"gradient of {name}"] = arrays[name].grad + OLD * (requests[name] == "add")
        return {name: value.detach().numpy().copy() for name, value in found.items()}


class Block(mx.gluon.HybridBlock):
    def __init__(self, graph, front_end):
        super().__init__(prefix="")
        self.graph, self.front_end = graph, front_end
        for name, shape in graph.parameters.items():
            is_trained = name in graph.trained
            setattr(self, name, self.params.get(name, shape=shape, differentiable=is_trained))

    def hybrid_forward(self, F, x, **parameters):
        return self.graph.evaluate(self.front_end, F, x, parameters)


class InGluon:
    def __init__(self, graph, front_end, **options):
        self.block, self.array = Block(graph, front_end), getattr(mx, front_end).array
        self.block.initialize(mx.init.Zero())
        self.block.hybridize(**options)

    def set_weights(self, values):
        for name, value in values.items():
            self.block.params[name].set_data(self.array(value))

    def call(self, x, mode, requests):
        x, parameters = self.array(x), dict(self.block.params.items())
        x.attach_grad(requests["data"])
        gradients = {"data": x.grad}
        for name in requests.keys() & parameters.keys():
            parameters[name].grad_req = requests[name]
            if requests[name] != "null":
                gradients[name] = parameters[name].grad()
        for gradient in gradients.values():
            gradient[:] = OLD
        with mx.autograd.pause() if mode == "predict" else mx.autograd.record(mode == "train"):
            outputs = self.block(x)
        found = {f"output {number}": y for number, y in enumerate(outputs)}
        if mode != "predict":
            # A frozen parameter that is returned as it is belongs to no graph.
            frozen = [each.data() for each in parameters.values() if each.grad_req == "null"]
            pairs = zip(outputs, heads_of(outputs), strict=True)
            pairs = [(y, self.array(head)) for y, head in pairs if all(y is not p for p in frozen)]
            mx.autograd.backward(*map(list, zip(*pairs, strict=True)), train_mode=mode == "train")
            found |= {f"gradient of {name}": gradient for name, gradient in gradients.items()}
        found |= {name: parameter.data() for name, parameter in parameters.items()}
        return {name: value.asnumpy() for name, value in found.items()}


class InModule:
    def __init__(self, graph, front_end, trains=True):
        self.trains, data = trains, mx.sym.var("data")
        outputs = Block(graph, front_end)(data.as_np_ndarray() if front_end == "np" else data)
        self.symbol = mx.sym.Group([output.as_nd_ndarray() for output in outputs])
        self.module = self.binding = None

    def set_weights(self, values):
        self.weights = values
        if self.module:
            with mx.util.np_array(False):
                arrays = {name: mx.nd.array(value) for name, value in values.items()}
                self.module.set_params(arrays, arrays)

    def call(self, x, mode, requests):
        with mx.util.np_array(False):
            return self._call(x, mode, requests)

    def _call(self, x, mode, requests):
        # With NumPy's shapes, an executor refuses to be reshaped.
        binding = requests, mx.is_np_shape() and x.shape
        if binding != self.binding:
            self.module, self.binding = mx.mod.Module(self.symbol, label_names=None), binding
            self.module.bind([("data", x.shape)], None, self.trains, self.trains, grad_req=requests)
            self.set_weights(self.weights)
        self.module.forward(mx.io.DataBatch([mx.nd.array(x)]), is_train=mode == "train")
        (executor,), outputs = self.module._exec_group.execs, self.module.get_outputs()
        found = {f"output {number}": y.asnumpy() for number, y in enumerate(outputs)}
        # An executor has no backward pass in predict mode.
        if mode == "train":
            wanted = {
                name: executor.grad_dict[name] for name in requests if requests[name] != "null"
            }
            for gradient in wanted.values():
                gradient[:] = OLD
            executor.backward([mx.nd.array(head) for head in heads_of(outputs)])
            found |= {f"gradient of {name}": each.asnumpy() for name, each in wanted.items()}
        held = executor.arg_dict | executor.aux_dict
        self.weights = {name: held[name].asnumpy() for name in self.weights}
        return found | self.weights


def compare(found, exact, rounded, with_gradients):
    """PyTorch's own float32 shows how much an ill-conditioned program may lose."""
    largest = max((abs(x).max() for name, x in exact.items() if "gradient" in name), default=0)
    for name, values in found.items():
        if with_gradients or "gradient" not in name:
            limit = (
                1e-4 * (1 + abs(exact[name]).max()) + 30 * abs(rounded[name] - exact[name]).max()
            )
            limit += 1e-5 * largest * ("gradient" in name)
            assert values.shape == exact[name].shape, f"{name} has the shape {values.shape}"
            error = abs(values - exact[name]).max()
            assert error <= limit, f"{name} is off by {error:.3g} in {abs(exact[name]).max():.3g}"


def run(program):
    """Returns how many calls had their gradients compared."""
    graph, front_end = Graph(program), program["front_end"]
    exact, rounded = InTorch(graph, torch.float64), InTorch(graph, torch.float32)
    ways = {
        "imperative": InGluon(graph, front_end, active=False),
        "hybridized": InGluon(graph, front_end),
        "static": InGluon(graph, front_end, static_alloc=True, static_shape=True),
        "Module": InModule(graph, front_end),
    }
    # Only a Module without gradients is fused.
    server, weights, compared = InModule(graph, front_end, trains=False), None, 0
    for number, call in enumerate(program["calls"]):
        if weights != (weights := call["weights"]):
            for way in (exact, rounded, *ways.values()):
                way.set_weights(weights_of(graph, weights))
        x = seeded(number, call["batch"], *program["shape"])
        arguments = x, call["mode"], graph.requests(call["requests"])
        references = exact.call(*arguments), rounded.call(*arguments)
        with_gradients = call["mode"] != "predict" and not exact.reference.is_near_a_kink
        compared += with_gradients
        if serves := call["mode"] == "predict":
            server.set_weights({name: value.numpy() for name, value in rounded.weights.items()})
        for name, way in (ways | {"serving Module": server} if serves else ways).items():
            try:
                compare(way.call(*arguments), *references, with_gradients)
            except Exception as error:
                error.add_note(f"{name}, call {number}")
                raise
    return compared


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # On AVX2, PyTorch 2.14's oneDNN corrupts the heap in some convolutions' gradients.
    torch.backends.mkldnn.enabled = False
    for line in sys.stdin:
        program = json.loads(line)
        is_numpy = program["front_end"] == "np"
        try:
            with mx.util.np_shape(is_numpy), mx.util.np_array(is_numpy):
                answer = {"gradients": run(program)}
        except Exception as error:
            answer = {"failure": "".join(traceback.format_exception_only(error))[-400:].strip()}
        with contextlib.suppress(mx.MXNetError):
            mx.nd.waitall()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
