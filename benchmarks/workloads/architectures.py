"""The networks as plain descriptions, from which each library builds the same layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from benchmarks.cases import Array
from benchmarks.workloads import seeded

# A kind of layer, and then its arguments.
Layer = tuple[Any, ...]
DROPOUT, ITEMS = 0.1, 50_000


@dataclass(frozen=True)
class Network:
    layers: list[Layer]
    shape: tuple[int, ...]
    trains: bool = False

    def input(self) -> Array:
        if self.layers[0][0] == "embedding":
            return seeded.indices(self.shape, ITEMS)
        return seeded.normal(self.shape, seed=1)

    @property
    def is_random(self) -> bool:
        return self.trains and self.layers[0][0] == "encoder"


def _convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[Layer]:
    return [("convolution", inputs, outputs, kernel, stride, groups), ("batch norm", outputs)]


def _plain_block(width: int, activation: str) -> Iterator[Layer]:
    yield from _convolution(width, width, 3)
    yield (activation, width)
    yield from _convolution(width, width, 3)


def _inverted_block(width: int, activation: str) -> Iterator[Layer]:
    wide = 4 * width
    yield from _convolution(width, wide, 1)
    yield (activation, wide)
    yield from _convolution(wide, wide, 3, groups=wide)
    yield (activation, wide)
    yield from _convolution(wide, width, 1)


def _classifier(activation: str, mobile: bool = False) -> list[Layer]:
    widths = (32, 32, 64, 96, 160) if mobile else (32, 64, 128, 256, 512)
    block = _inverted_block if mobile else _plain_block
    layers: list[Layer] = []
    for stage, (inputs, width) in enumerate(pairwise((3, *widths))):
        layers += [*_convolution(inputs, width, 3, stride=2), (activation, width)]
        if stage:
            layers += 2 * [("residual", list(block(width, activation)))]
    return [*layers, ("average",), ("dense", widths[-1], 100)]


def _recommender() -> list[Layer]:
    layers: list[Layer] = [("embedding", ITEMS, 64)]
    for inputs, width in pairwise((8 * 64, 256, 64, 1)):
        layers += [("dense", inputs, width), ("relu" if width > 1 else "sigmoid", width)]
    return layers


_ENCODER, _LSTM = ("encoder", 768, 12), ("lstm", 128, 2)
NETWORKS = {
    "BERT, 2 layers": Network([_ENCODER] * 2, (4, 128, 768)),
    "BERT, 1 layer, training": Network([_ENCODER], (4, 128, 768), trains=True),
    "LSTM": Network([_LSTM], (32, 100, 128)),
    "LSTM, training": Network([_LSTM], (32, 100, 128), trains=True),
    "LSTM cells, training": Network([("cells", 40, 2, 32, 48)], (32, 48, 40), trains=True),
    "recommender, training": Network(_recommender(), (2048, 8), trains=True),
    "ResNet": Network(_classifier("relu"), (1, 3, 224, 224)),
    "ResNet, training": Network(_classifier("relu"), (8, 3, 96, 96), trains=True),
    "mobile network": Network(_classifier("relu6", mobile=True), (1, 3, 224, 224)),
    "face network (PReLU)": Network(_classifier("prelu"), (1, 3, 112, 112)),
}
_SMALL_ENCODER, _WIDE_LSTM = ("encoder", 256, 4), ("lstm", 256, 1)
OTHER_NETWORKS = {
    "small transformer": Network([_SMALL_ENCODER] * 3, (8, 64, 256)),
    "small transformer, training": Network([_SMALL_ENCODER] * 2, (8, 64, 256), trains=True),
    "wide LSTM": Network([_WIDE_LSTM], (16, 80, 256)),
    "wide LSTM, training": Network([_WIDE_LSTM], (16, 80, 256), trains=True),
    "LSTM cells": Network([("cells", 64, 2, 16, 40)], (16, 40, 64)),
    "ResNet, 4 images": Network(_classifier("relu"), (4, 3, 160, 160)),
    "mobile network, training": Network(_classifier("relu6", True), (8, 3, 96, 96), trains=True),
    "face network, training": Network(_classifier("prelu"), (4, 3, 112, 112), trains=True),
}
ALL_NETWORKS = NETWORKS | OTHER_NETWORKS
