"""The networks in PyTorch."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from benchmarks.libraries import Call
from benchmarks.workloads import seeded
from benchmarks.workloads.architectures import ALL_NETWORKS, DROPOUT, Layer

torch = import_module("torch")
nn = torch.nn
Module: Any = nn.Module


def bind(name: str) -> Call:
    description = ALL_NETWORKS[name]
    network, data = _build(description.layers), torch.tensor(description.input())
    _seed_weights(network)
    network.train(description.trains)

    def predict() -> list[Any]:
        with torch.inference_mode():
            return [network(data)]

    if not description.trains:
        return predict
    adam = torch.optim.Adam(network.parameters())
    first = next(parameter for parameter in network.parameters() if parameter.ndim > 1)

    def train() -> list[Any]:
        output = network(data)
        output.abs().mean().backward()
        # Of an encoder's joined projections, these rows are the query's.
        gradient = first.grad[: min(first.shape[:2])]
        adam.step()
        adam.zero_grad()
        return [output.detach(), gradient]

    return train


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
