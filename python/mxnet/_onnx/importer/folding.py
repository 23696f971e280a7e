"""Computes at import what depends only on constants and on shapes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .registry import Node
from .sizes import Unknown, floor_divide, product

_RANDOM = ("Random", "Multinomial", "Bernoulli", "Dropout")
# Endings of operators for which ONNX's evaluator is slow, or wrong in some releases and opsets.
_LAYERS = (
    "Pool",
    "Normalization",
    "Softmax",
    "Hardmax",
    "Conv",
    "ConvTranspose",
    "Resize",
    "Upsample",
    "LRN",
    "RNN",
    "GRU",
    "LSTM",
)
_MOVES = {"Concat", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Div": floor_divide,
}


def _evaluate(proto: Any, n: Node, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    feed = dict(zip(filter(None, proto.input), arrays, strict=True))
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(name) for name in names if name]
        for names in (feed, proto.output)
    )
    graph = helper.make_graph([proto], "constant", inputs, outputs)
    results = ReferenceEvaluator(graph, opsets={proto.domain: n.opset}).run(None, feed)
    return [np.asarray(result) for result in results]


def _narrowed(sizes: Any) -> NDArray[Any]:
    array = np.asarray(sizes, object)
    return (
        array if any(isinstance(size, Unknown) for size in array.flat) else array.astype(np.int64)
    )


def _move(proto: Any, n: Node, arrays: list[NDArray[Any]]) -> list[NDArray[Any]] | None:
    """Rearrange sizes, by letting the evaluator rearrange their positions."""
    count = len(arrays) if n.op == "Concat" else 1
    if any(array.dtype == object for array in arrays[count:]):
        return None
    table: list[Any] = []
    for index, array in enumerate(arrays[:count]):
        arrays[index] = np.arange(array.size).reshape(array.shape) + len(table)
        table += array.ravel().tolist()
    return [_narrowed(np.array(table, object)[moved]) for moved in _evaluate(proto, n, arrays)]


def _compute_sizes(n: Node, arrays: list[NDArray[Any]]) -> NDArray[Any] | None:
    sizes = [array.astype(object) for array in arrays]
    if n.op in _ARITHMETIC:
        return _narrowed(np.frompyfunc(_ARITHMETIC[n.op], 2, 1)(*sizes))
    if n.op == "Sub" and n[1].constant:
        return _narrowed(sizes[0] + -sizes[1])
    # PyTorch asks whether a size is -1, which no real length is.
    if n.op == "Equal" and n[1].constant and (arrays[1] < 0).all():
        return np.asarray(sizes[0] == sizes[1], bool)
    if n.op == "Where" and n[0].constant:
        return _narrowed(np.where(arrays[0], sizes[1], sizes[2]))
    if n.op == "Cast" and n.get("to") == 7:  # int64
        return sizes[0]
    return None


def fold(proto: Any, n: Node) -> list[NDArray[Any]] | None:
    """The node's results, or None if they must be computed when the model runs."""
    if n.op == "Shape":
        return [_narrowed(n[0].shape[n.get("start") : n.get("end")])]
    if n.op == "Size":
        return [_narrowed(product(n[0].shape))]
    arrays = [tensor.array for tensor in n.given if tensor.array is not None]
    if len(arrays) < len(n.given) or n.op.startswith(_RANDOM) or n.op.endswith(_LAYERS):
        return None
    if all(tensor.constant for tensor in n.given):
        return _evaluate(proto, n, arrays)
    if n.op in _MOVES:
        return _move(proto, n, arrays)
    result = _compute_sizes(n, arrays)
    return None if result is None else [result]
