"""The networks in PyTorch."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.libraries import Call
from benchmarks.workloads import seeded
from benchmarks.workloads.architectures import ALL_NETWORKS, DROPOUT, Layer

torch = import_module("torch")
nn = torch.nn
Module: Any = nn.Module
_OPTIMIZERS = {"adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop", "adagrad": "Adagrad"}


def bind(name: str, is_compiled: bool = False) -> Call:
    description = ALL_NETWORKS[name]
    network, data = _build(description.layers), torch.tensor(description.input())
    _seed_weights(network)
    network.train(description.trains)
    network = torch.compile(network) if is_compiled else network

    def predict() -> list[Any]:
        with torch.inference_mode():
            return [network(data)]

    if not description.trains:
        return predict
    first = next(parameter for parameter in network.parameters() if parameter.ndim > 1)
    loss = _loss(len(data), *description.loss)
    # Its sparse optimizer takes no dense gradient.
    is_sparse = description.layers[0][0] == "sparse embedding"
    for parameter in network.parameters():
        parameter.requires_grad_(not is_sparse or parameter is first)
    kind = "SparseAdam" if is_sparse else _OPTIMIZERS[description.optimizer]
    optimizer = getattr(torch.optim, kind)([p for p in network.parameters() if p.requires_grad])

    def train() -> list[Any]:
        output = network(data)
        loss(output).backward()
        # Of an encoder's joined projections, these rows are the query's.
        gradients = [] if is_sparse else [first.grad[: min(first.shape[:2])]]
        optimizer.step()
        optimizer.zero_grad()
        return [output.detach(), *gradients]

    return train


def bind_photos() -> Call:
    pillow, files = import_module("PIL.Image"), seeded.photos()

    def prepare(file: bytes) -> Any:
        image = pillow.open(io.BytesIO(file)).resize((224, 224), pillow.BILINEAR)
        return (torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255 - 0.5) / 0.2

    return lambda: [torch.stack([prepare(file) for file in files])]


def _loss(batch: int, kind: str, *sizes: int) -> Callable[[Any], Any]:
    if not sizes:
        return lambda output: (output.abs() if kind == "magnitude" else output.square()).mean()
    labels = torch.tensor(seeded.indices([batch, *sizes[:-1]], sizes[-1]))
    if kind == "entropy":
        return lambda output: nn.functional.cross_entropy(output, labels, reduction="sum")
    return lambda output: nn.functional.ctc_loss(
        output.transpose(0, 1).log_softmax(2),
        labels,
        [output.shape[1]] * batch,
        [sizes[0]] * batch,
        output.shape[2] - 1,
        reduction="sum",
    )


def _seed_weights(network: Any) -> None:
    """As in Gluon, where biases start at zero."""
    matrices = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    for matrix, values in zip(matrices, seeded.weights(m.shape for m in matrices), strict=True):
        matrix.data.copy_(torch.from_numpy(values))
    for name, parameter in network.named_parameters():
        if "bias" in name:
            nn.init.zeros_(parameter)


def _build(layers: list[Layer]) -> Any:
    return nn.Sequential(*(_LAYERS[kind](*arguments) for kind, *arguments in layers))


class _Around(Module):  # type: ignore[misc]
    """Calls `function(inner, data)`."""

    def __init__(self, inner: Any, function: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        self.inner, self.function = inner, function

    def forward(self, data: Any) -> Any:
        return self.function(self.inner, data)


def _unroll(cells: Any, data: Any) -> Any:
    steps = list(data.unbind(dim=1))
    for cell in cells:
        state = None
        for time, step in enumerate(steps):
            state = cell(step, state)
            steps[time] = state[0]
    return torch.stack(steps, dim=1)


_LAYERS: dict[str, Callable[..., Any]] = {
    "convolution": lambda inputs, outputs, kernel, stride, groups: nn.Conv2d(
        inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False
    ),
    "batch norm": nn.BatchNorm2d,
    "relu": lambda _: nn.ReLU(inplace=True),
    "relu6": lambda _: nn.ReLU6(inplace=True),
    "prelu": nn.PReLU,
    "sigmoid": lambda _: nn.Sigmoid(),
    "residual": lambda layers: _Around(_build(layers), lambda branch, data: data + branch(data)),
    "average": lambda: nn.AdaptiveAvgPool2d(1),
    "dense": lambda inputs, outputs: nn.Sequential(nn.Flatten(), nn.Linear(inputs, outputs)),
    "embedding": nn.Embedding,
    "window": lambda inputs, outputs, axes, kernel, dilation: getattr(nn, f"Conv{axes}d")(
        inputs, outputs, kernel, dilation=dilation
    ),
    "maximum": lambda axes: getattr(nn, f"MaxPool{axes}d")(2),
    "deconvolution": lambda inputs, outputs: nn.ConvTranspose2d(inputs, outputs, 4, 2, 1),
    "leaky": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "bilinear": nn.UpsamplingBilinear2d,
    "projection": nn.Linear,
    "sparse embedding": lambda items, width: nn.Embedding(items, width, sparse=True),
    "encoder": lambda width, heads: nn.TransformerEncoderLayer(
        width, heads, 4 * width, DROPOUT, "gelu", batch_first=True
    ),
    "lstm": lambda width, depth: _Around(
        nn.LSTM(width, width, depth, batch_first=True), lambda lstm, data: lstm(data)[0]
    ),
    "cells": lambda width, depth, *_: _Around(
        nn.ModuleList(nn.LSTMCell(width, width) for _ in range(depth)), _unroll
    ),
}
