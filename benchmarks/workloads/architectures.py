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
    optimizer: str = "adam"
    # Of Gluon's: "static", "plain" or "no".
    hybridizing: str = "static"
    # A kind of loss, and then its arguments.
    loss: Layer = ("magnitude",)

    def input(self) -> Array:
        if self.layers[0][0].endswith("embedding"):
            return seeded.indices(self.shape, self.layers[0][1])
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


def _zoo(name: str, batch: int = 1, side: int = 224) -> Network:
    return Network([("zoo", name)], (batch, 3, side, side))


MODELS = {
    "ResNet-18": _zoo("resnet18_v1"),
    "ResNet-50": _zoo("resnet50_v1"),
    "ResNet-50, 8 images": _zoo("resnet50_v1", 8),
    "MobileNetV2": _zoo("mobilenetv2_1.0"),
    "SqueezeNet": _zoo("squeezenet1.1"),
    "DenseNet-121": _zoo("densenet121"),
    "face network": NETWORKS["face network (PReLU)"],
    "BERT, 1 sentence": Network([_ENCODER] * 4, (1, 32, 768)),
    "BERT, 4 of 128": NETWORKS["BERT, 2 layers"],
    "LSTM, 1 series": Network([_LSTM], (1, 100, 128)),
}
OTHER_MODELS = {
    "ResNet-34 v2, 160x160": _zoo("resnet34_v2", 2, 160),
    "MobileNet 0.5": _zoo("mobilenet0.5"),
    "MobileNetV2, 4 of 128x128": _zoo("mobilenetv2_1.0", 4, 128),
    "Inception v3": _zoo("inceptionv3", 1, 299),
    "AlexNet": _zoo("alexnet"),
    "VGG-11": _zoo("vgg11_bn"),
    **{name: OTHER_NETWORKS[name] for name in ("small transformer", "wide LSTM")},
}
REQUESTS = {"recommender": Network(_recommender(), (16, 8))}
SERVED = MODELS | OTHER_MODELS | REQUESTS


def _program(layers: list[Layer], shape: tuple[int, ...], **options: Any) -> Network:
    return Network(layers, shape, True, **{"hybridizing": "plain", "loss": ("square",), **options})


def _perceptron(*widths: int) -> list[Layer]:
    return [each for pair in pairwise(widths) for each in (("dense", *pair), ("relu", 0))]


def _stages(kind: str, widths: tuple[int, ...], options: Layer, *after: Layer) -> list[Layer]:
    return [each for pair in pairwise(widths) for each in ((kind, *pair, *options), *after)]


_LENET = _stages("window", (1, 6, 16), (2, 5, 1), ("relu", 0), ("maximum", 2))
_GENERATOR = [
    each
    for pair in pairwise((256, 128, 64, 32, 3))
    for each in (("deconvolution", *pair), ("batch norm", pair[1]), ("leaky", 0.2))
]
_DILATED = [each for i in range(6) for each in (("window", 32, 32, 1, 2, 2**i), ("tanh",))]
_VOLUMES = [("window", 3, 16, 3, 3, 1), ("relu", 0), ("maximum", 3), ("window", 16, 32, 3, 3, 1)]
PROGRAMS = {
    "small MLP, not hybridized": _program(_perceptron(*[64] * 7), (32, 64), hybridizing="no"),
    "small MLP": _program(_perceptron(*[64] * 7), (32, 64)),
    "LeNet, not hybridized": _program(
        [*_LENET, *_perceptron(256, 120, 84), ("dense", 84, 10)],
        (64, 1, 28, 28),
        optimizer="sgd",
        hybridizing="no",
        loss=("entropy", 10),
    ),
    "MLP with RMSProp": _program(_perceptron(*[1024] * 4), (32, 1024), optimizer="rmsprop"),
    "MLP with AdaGrad": _program(_perceptron(*[1024] * 4), (32, 1024), optimizer="adagrad"),
    "generator": _program(_GENERATOR, (16, 256, 4, 4)),
    "dilated 1-D": _program(_DILATED, (16, 32, 400)),
    "3-D": _program(_VOLUMES, (2, 3, 12, 48, 48)),
    "bilinear decoder": _program([("window", 64, 21, 2, 1, 1), ("bilinear", 192)], (2, 64, 24, 24)),
    "CTC": _program([("projection", 64, 80)], (16, 100, 64), loss=("ctc", 12, 60)),
    "sparse embedding": _program([("sparse embedding", 10**6, 32), ("dense", 640, 1)], (512, 20)),
}
ALL_NETWORKS = NETWORKS | OTHER_NETWORKS | PROGRAMS
