"""An MXNet symbol's nodes, with the shape and type of every tensor for the example inputs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mxnet.base import MXNetError
from mxnet.symbol import load_json
from numpy.typing import NDArray

from .. import UnsupportedError

Shape = tuple[int, ...]
DeclaredShape = Sequence[int | str | None]

_LOSSES = {f"{kind}RegressionOutput" for kind in ("Linear", "Logistic", "MAE")} | {"SoftmaxOutput"}


def _graph(symbol: Any) -> Any:
    return json.loads(symbol.tojson(remove_amp_cast=False))


def _reshaping(node: dict[str, Any]) -> dict[str, Any] | None:
    """What a joining operator first does to each input."""
    if node["op"] == "_npi_dstack":
        return {"op": "_np_atleast_3d", "attrs": {"num_args": "1"}}
    if node["op"] == "_npi_concatenate" and node.get("attrs", {}).get("axis") == "None":
        return {"op": "_np_reshape", "attrs": {"newshape": "(-1,)"}}
    return None


def _with_explicit_reshapes(symbol: Any) -> Any:
    """Those operators' shape functions would overwrite the shapes of the tensors that they read."""
    graph = _graph(symbol)
    if not any(map(_reshaping, graph["nodes"])):
        return symbol
    nodes: list[dict[str, Any]] = []
    moved: list[int] = []
    for node in graph["nodes"]:
        inputs = [[moved[source], *rest] for source, *rest in node["inputs"]]
        if step := _reshaping(node):
            nodes += [step | {"name": f"{node['name']}_input", "inputs": [i]} for i in inputs]
            inputs = [[index, 0, 0] for index in range(len(nodes) - len(inputs), len(nodes))]
        moved.append(len(nodes))
        nodes.append(node | {"inputs": inputs})
        if node["op"] == "_npi_dstack":
            nodes[-1] |= {
                "op": "_npi_concatenate",
                "attrs": {"num_args": str(len(inputs)), "axis": "2"},
            }
    heads = [[moved[source], *rest] for source, *rest in graph["heads"]]
    variables = [moved[index] for index in graph["arg_nodes"]]
    parts = {"nodes": nodes, "arg_nodes": variables, "heads": heads, "attrs": graph["attrs"]}
    return load_json(json.dumps(parts))


class TypedSymbol:
    def __init__(
        self,
        symbol: Any,
        weights: Mapping[str, NDArray[Any]],
        shapes: Sequence[Sequence[int]],
        dtypes: Sequence[Any],
        declared: Sequence[DeclaredShape],
    ) -> None:
        symbol = _with_explicit_reshapes(symbol)
        graph = _graph(symbol)
        self.nodes: list[dict[str, Any]] = graph["nodes"]
        self.heads = [(node, output) for node, output, *_ in graph["heads"]]
        self._internals = symbol.get_internals()
        self._entries = [tuple(e[:2]) for e in _graph(self._internals)["heads"]]

        free = [name for name in dict.fromkeys(symbol.list_inputs()) if name not in weights]
        labels = self._labels()
        names = free if len(shapes) == len(free) else [name for name in free if name not in labels]
        if len(names) != len(shapes):
            raise ValueError(
                f"in_shapes has {len(shapes)} shapes, but the inputs that are not in params "
                f"are {names}"
            )
        self.declared = {
            name: shape
            for name, shape in zip(names, declared, strict=True)
            if not (name in labels and name.endswith("label"))
        }
        self._shapes = {name: array.shape for name, array in weights.items()}
        self._shapes.update({n: tuple(map(int, s)) for n, s in zip(names, shapes, strict=True)})
        types = {name: array.dtype for name, array in weights.items()}
        types.update(zip(names, map(np.dtype, dtypes), strict=True))

        self.shapes = self._by_node(self._internals.infer_shape_partial(**self._shapes)[1])
        inferred = self._internals.infer_type(**{k: v.type for k, v in types.items()})[1]
        if inferred is None:
            raise ValueError("MXNet cannot infer the model's types from in_types and params")
        self.dtypes = self._by_node([np.dtype(dtype) for dtype in inferred])

    def _by_node(self, items: Sequence[Any]) -> list[list[Any]]:
        grouped: list[list[Any]] = [[] for _ in self.nodes]
        for (node, _), item in zip(self._entries, items, strict=True):
            grouped[node].append(item)
        return grouped

    def _labels(self) -> set[str]:
        """Variables that only training reads."""
        read = {node for node, _ in self.heads}
        for node in self.nodes:
            read.update(
                entry[0] for entry in node["inputs"][: 1 if node["op"] in _LOSSES else None]
            )
        return {node["name"] for index, node in enumerate(self.nodes) if index not in read}

    def size_source(self, node: int, axis: int) -> tuple[str, int, int] | None:
        """The dynamic input axis that an inferred length follows: input, axis and factor.

        An initial state's batch size is such a length. Inputs that share a size must grow
        together, so each axis is doubled alone, then with the others of its length.
        """
        free = [
            (name, index, self._shapes[name][index])
            for name, shape in self.declared.items()
            for index, size in enumerate(shape)
            if size is None or isinstance(size, str)
        ]
        length = self.shapes[node][0][axis]
        trials = [[one] for one in free]
        trials += [[other for other in free if other[1:] == one[1:]] for one in free]
        trials += [[other for other in free if other[2] == one[2]] for one in free]
        for trial in trials:
            shapes = dict(self._shapes)
            for name, index, size in trial:
                shapes[name] = (*shapes[name][:index], 2 * size, *shapes[name][index + 1 :])
            try:
                grown = self._by_node(self._internals.infer_shape_partial(**shapes)[1])
            except MXNetError:
                continue
            name, index, size = trial[0]
            if grown[node][0][axis] == 2 * length and length % size == 0:
                return name, index, length // size
            if grown[node][0][axis] != length:
                raise UnsupportedError("its inferred shape is no multiple of an input's size")
        return None
