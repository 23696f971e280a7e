"""Keep the engine's own fusion from the patterns that it gets wrong.

Its rules cannot be changed, so a node that none of them takes stands in their way while they run.
"""

import json
import os
from collections import Counter
from collections.abc import Callable
from typing import Any

from .._conda import engine

_BARRIER = "fusion-barrier"
_LAYERS = {"Convolution", "FullyConnected", "BatchNorm", "elemwise_add"}
_IDENTITIES = {"Dropout", "_copy"}
_ACTIVATIONS = {"Activation", "LeakyReLU", "clip", "abs", "square", "sqrt", "exp"}

# Linux's extension keeps it out of binds, and Windows' engine has none.
if engine.system() == "darwin" and os.environ.get("MXNET_SUBGRAPH_BACKEND", "") in ("", "MKLDNN"):
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"


def guarded(symbol: Any, backend: str, partition: Callable[[Any], Any]) -> Any:
    if backend not in ("MKLDNN", "MKLDNN_QUANTIZE"):
        return partition(symbol)
    from ..symbol import load_json

    graph = json.loads(symbol.tojson(), strict=False)
    edges = _unsafe_edges(graph, backend == "MKLDNN_QUANTIZE")
    if not edges:
        return partition(symbol)
    for edge in edges:
        name = f"{_BARRIER}{len(graph['nodes'])}"
        graph["nodes"].append({"op": "BlockGrad", "name": name, "inputs": [list(edge)]})
        edge[:] = len(graph["nodes"]) - 1, 0, 0
    fused = json.loads(partition(load_json(_text(graph))).tojson(), strict=False)
    for edge in (edge for node in fused["nodes"] for edge in node["inputs"]):
        if (source := fused["nodes"][edge[0]])["name"].startswith(_BARRIER):
            edge[:] = source["inputs"][0]
    return load_json(_text(fused))


def _unsafe_edges(graph: Any, quantizes: bool) -> list[list[int]]:
    nodes = graph["nodes"]
    readers = Counter(edge[0] for node in nodes for edge in node["inputs"])
    readers.update(edge[0] for edge in graph["heads"])

    def is_unsafe(source: int, reader: Any) -> bool:
        op, kind, keywords = reader["op"], nodes[source]["op"], reader.get("attrs", {})
        if op in _IDENTITIES:
            return kind != "null" and (kind not in _LAYERS or readers[source] > 1)
        if kind not in _LAYERS | _IDENTITIES:
            return False
        if op == "BatchNorm":
            return readers[source] > 1 or keywords.get("axis", "1") != "1"
        # In int8, the others meet results of another scale or sign than they expect.
        is_rectifier = op == "Activation" and keywords["act_type"] == "relu"
        is_fused = op in _ACTIVATIONS or op == "elemwise_add"
        return is_fused and (readers[source] > 1 or (quantizes and not is_rectifier))

    return [edge for node in nodes for edge in node["inputs"] if is_unsafe(edge[0], node)]


def _text(graph: Any) -> str:
    """With each node after its inputs, which is all that loading needs."""
    nodes = graph["nodes"]
    barriers = [at for at, node in enumerate(nodes) if node["name"].startswith(_BARRIER)]
    ranks = {at: nodes[at]["inputs"][0][0] + 0.5 for at in barriers}
    order = sorted(range(len(nodes)), key=lambda at: ranks.get(at, at))
    places = {old: new for new, old in enumerate(order)}
    for edge in [*graph["heads"], *(edge for node in nodes for edge in node["inputs"])]:
        edge[0] = places[edge[0]]
    graph.pop("node_row_ptr", None)
    arguments = [places[at] for at in graph["arg_nodes"]]
    return json.dumps(graph | {"nodes": [nodes[at] for at in order], "arg_nodes": arguments})
