"""The networks in Gluon."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from benchmarks.libraries import Call, seed_gluon_weights
from benchmarks.workloads import seeded
from benchmarks.workloads.architectures import ALL_NETWORKS, DROPOUT, Layer

mx = import_module("mxnet")
nn, rnn = mx.gluon.nn, mx.gluon.rnn
HybridBlock: Any = nn.HybridBlock


def bind(name: str) -> Call:
    description = ALL_NETWORKS[name]
    network, data = build(description.layers), mx.nd.array(description.input())
    network.initialize()
    seed_gluon_weights(network)
    is_static = description.hybridizing == "static"
    network.hybridize(
        description.hybridizing != "no", static_alloc=is_static, static_shape=is_static
    )
    if description.trains:
        loss = _loss(len(data), *description.loss)
        return _training_step(network, data, description.optimizer, loss)
    return prediction(network, data)


def _loss(batch: int, kind: str, *sizes: int) -> Callable[[Any], Any]:
    if not sizes:
        return lambda output: (output.abs() if kind == "magnitude" else output.square()).mean()
    labels = mx.nd.array(seeded.indices([batch, *sizes[:-1]], sizes[-1]))
    loss = mx.gluon.loss.CTCLoss() if kind == "ctc" else mx.gluon.loss.SoftmaxCELoss()
    return lambda output: loss(output, labels)


def bind_photos() -> Call:
    steps, files = mx.gluon.data.vision.transforms, seeded.photos()
    prepare = steps.Compose([steps.Resize(224), steps.ToTensor(), steps.Normalize(0.5, 0.2)])
    return prediction(lambda _: mx.nd.stack(*(prepare(mx.image.imdecode(f)) for f in files)), None)


def bind_digits() -> Call:
    """A training step so small that waiting for threads can outweigh its work."""
    network = _sequence(
        nn.Conv2D(8, 3, activation="relu"), nn.MaxPool2D(), nn.Dense(64, "relu"), nn.Dense(10)
    )
    images = mx.nd.array(seeded.normal((16, 1, 28, 28), seed=1))
    labels, loss = mx.nd.array(seeded.indices([16], 10)), mx.gluon.loss.SoftmaxCELoss()
    network.initialize()
    network(images)
    seed_gluon_weights(network)
    network.hybridize()
    return _training_step(network, images, "sgd", lambda output: loss(output, labels))


def prediction(network: Any, data: Any) -> Call:
    def predict() -> list[Any]:
        output = network(data)
        output.wait_to_read()
        return [output]

    return predict


def _training_step(network: Any, data: Any, optimizer: str, loss: Callable[[Any], Any]) -> Call:
    trainer = mx.gluon.Trainer(network.collect_params(), optimizer)
    first = next(iter(network.collect_params(".*weight").values())).grad()
    gradients = [first[: min(first.shape[:2])]] if first.stype == "default" else []

    def train() -> list[Any]:
        with mx.autograd.record():
            output = network(data)
            losses = loss(output)
        losses.backward()
        trainer.step(len(losses))
        mx.nd.waitall()
        return [output, *gradients]

    return train


def _sequence(*blocks: Any) -> Any:
    sequence = nn.HybridSequential()
    sequence.add(*blocks)
    return sequence


def build(layers: list[Layer]) -> Any:
    return _sequence(*(_LAYERS[kind](*arguments) for kind, *arguments in layers))


def _projection(inputs: int, outputs: int) -> Any:
    return nn.Dense(outputs, in_units=inputs, flatten=False)


class _Residual(HybridBlock):  # type: ignore[misc]
    def __init__(self, branch: Any) -> None:
        super().__init__()
        self.branch = branch

    def hybrid_forward(self, F: Any, data: Any) -> Any:
        return data + self.branch(data)


class _Attention(HybridBlock):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.depth = heads, width // heads
        self.query = _projection(width, width)
        self.key = _projection(width, width)
        self.value = _projection(width, width)

    def hybrid_forward(self, F: Any, tokens: Any) -> Any:
        query, key, value = (self._by_head(p(tokens)) for p in (self.query, self.key, self.value))
        scores = F.batch_dot(query, key, transpose_b=True) * self.depth**-0.5
        context = F.batch_dot(F.Dropout(scores.softmax(), DROPOUT), value)
        return self._by_token(context)

    def _by_head(self, tokens: Any) -> Any:
        """From (batch, length, width) to (batch * heads, length, depth)."""
        apart = tokens.reshape((0, 0, self.heads, self.depth))
        return apart.transpose((0, 2, 1, 3)).reshape((-3, -2))

    def _by_token(self, heads: Any) -> Any:
        apart = heads.reshape((-4, -1, self.heads, -2))
        return apart.transpose((0, 2, 1, 3)).reshape((0, 0, -3))


def _encoder(width: int, heads: int) -> Any:
    attention = [_Attention(width, heads), _projection(width, width)]
    feed_forward = [_projection(width, 4 * width), nn.GELU(), _projection(4 * width, width)]
    encoder = _sequence()
    for branch in (attention, feed_forward):
        residual = _Residual(_sequence(*branch, nn.Dropout(DROPOUT)))
        encoder.add(residual, nn.LayerNorm(in_channels=width))
    return encoder


class _Cells(HybridBlock):  # type: ignore[misc]
    def __init__(self, width: int, depth: int, batch: int, length: int) -> None:
        super().__init__()
        self.batch, self.length = batch, length
        self.stack = rnn.HybridSequentialRNNCell()
        for _ in range(depth):
            self.stack.add(rnn.LSTMCell(width, input_size=width))

    def hybrid_forward(self, F: Any, steps: Any) -> Any:
        zeros = self.stack.begin_state(batch_size=self.batch, func=F.zeros)
        outputs, _ = self.stack.unroll(self.length, steps, zeros, merge_outputs=True)
        return outputs


_LAYERS: dict[str, Callable[..., Any]] = {
    "convolution": lambda inputs, outputs, kernel, stride, groups: nn.Conv2D(
        outputs, kernel, stride, kernel // 2, groups=groups, use_bias=False, in_channels=inputs
    ),
    "batch norm": lambda width: nn.BatchNorm(in_channels=width),
    "relu": lambda _: nn.Activation("relu"),
    "relu6": lambda _: nn.HybridLambda(lambda F, data: data.clip(0, 6)),
    "prelu": lambda width: nn.PReLU(in_channels=width),
    "sigmoid": lambda _: nn.Activation("sigmoid"),
    "residual": lambda layers: _Residual(build(layers)),
    "average": nn.GlobalAvgPool2D,
    "dense": lambda inputs, outputs: nn.Dense(outputs, in_units=inputs),
    "embedding": nn.Embedding,
    "encoder": _encoder,
    "lstm": lambda width, depth: rnn.LSTM(width, depth, "NTC", input_size=width),
    "cells": _Cells,
    "zoo": mx.gluon.model_zoo.vision.get_model,
    "window": lambda inputs, outputs, axes, kernel, dilation: getattr(nn, f"Conv{axes}D")(
        outputs, kernel, dilation=dilation, in_channels=inputs
    ),
    "maximum": lambda axes: getattr(nn, f"MaxPool{axes}D")(),
    "deconvolution": lambda inputs, outputs: nn.Conv2DTranspose(
        outputs, 4, 2, 1, in_channels=inputs
    ),
    "leaky": nn.LeakyReLU,
    "tanh": lambda: nn.Activation("tanh"),
    "bilinear": lambda side: nn.HybridLambda(
        lambda F, data: F.contrib.BilinearResize2D(data, height=side, width=side)
    ),
    "projection": _projection,
    "sparse embedding": lambda items, width: nn.Embedding(items, width, sparse_grad=True),
}
