"""The everyday operators, by what they are given."""

from itertools import chain
from typing import NamedTuple

from benchmarks.cases import Array
from benchmarks.workloads import seeded


class Size(NamedTuple):
    """A transformer's activations. As an image, they have one channel for each head."""

    batch: int
    length: int
    width: int
    heads: int


_OPERATORS = {
    ("tokens",): (
        *("exp", "tanh", "sigmoid", "erf", "softrelu", "gelu", "clip", "softmax", "log_softmax"),
        *("sum all", "sum last", "mean first", "mean last", "max last", "argmax", "norm"),
        *("topk", "sort", "transpose last", "swapaxes", "split", "dropout"),
    ),
    ("positive",): ("log", "sqrt", "power"),
    ("tokens", "tokens"): ("multiply", "concat"),
    ("tokens", "row"): ("add row",),
    ("tokens", "column"): ("multiply column",),
    ("mask", "tokens", "tokens"): ("where",),
    ("tokens", "row", "row"): ("layer norm",),
    ("image",): ("pad", "upsample"),
    ("image", "channels"): ("prelu",),
    ("image", "channels", "channels"): ("instance norm",),
    ("heads",): ("transpose heads",),
    ("column",): ("tile",),
    ("table", "indices"): ("take", "embedding"),
}
_OTHERS = {
    ("tokens",): (
        *("sin", "expm1", "abs", "relu", "elu", "squared", "sum middle", "min middle", "max first"),
        *("norm last", "softmax middle", "flip", "every other", "repeat", "tile twice"),
    ),
    ("positive",): ("log2", "rsqrt", "gammaln"),
    ("tokens", "positive"): ("divide",),
    ("tokens", "tokens"): ("maximum", "stack"),
    ("column", "row"): ("outer",),
    ("image",): ("channels last", "reflect", "bilinear"),
    ("table",): ("L2 norm",),
}
_KINDS = {
    operator: kinds
    for group in (_OPERATORS, _OTHERS)
    for kinds, operators in group.items()
    for operator in operators
}

_ONLY_BACKWARD = ("mean last", "dropout", "embedding")
FORWARD = [name for name in chain(*_OPERATORS.values()) if name not in _ONLY_BACKWARD]
BACKWARD = [
    *("softmax", "log_softmax", "layer norm", "gelu", "prelu", "tanh"),
    *("add row", "multiply column", "mean last", "dropout", "embedding"),
]
OTHERS_FORWARD = list(chain(*_OTHERS.values()))
OTHERS_BACKWARD = [
    *("sin", "elu", "squared", "divide", "min middle", "softmax middle", "tile twice"),
    *("reflect", "bilinear", "L2 norm"),
]


def operands(operator: str, size: Size) -> list[Array]:
    return [_operand(kind, size, seed) for seed, kind in enumerate(_KINDS[operator], start=1)]


def _operand(kind: str, size: Size, seed: int) -> Array:
    batch, length, width, heads = size
    match kind:
        case "positive":
            return abs(_operand("tokens", size, seed)) + 1
        case "mask":
            return _operand("tokens", size, seed) > 0
        case "indices":
            return seeded.indices([batch * length], batch * length)
    shapes = {
        "tokens": (batch, length, width),
        "row": (width,),
        "column": (batch, length, 1),
        "heads": (batch, length, heads, width // heads),
        "image": (batch, heads, length, width // heads),
        "channels": (heads,),
        "table": (batch * length, width),
    }
    return seeded.normal(shapes[kind], seed)
