"""Checks on a saved symbol. The engine's reader hangs or crashes on a damaged one."""

import json
import os
from typing import Any

# The engine writes control characters unescaped, and ignores what follows the graph.
_DECODER = json.JSONDecoder(strict=False)


def check_text(text: str, error: type[Exception], source: str = "the text") -> None:
    """Raise `error` unless `text` is a whole graph that refers only to its own nodes."""
    try:
        _check_graph(_DECODER.raw_decode(text.lstrip())[0])
    except KeyError as cause:
        raise error(f"{source} is not a valid symbol: {cause} is missing") from None
    except (ValueError, TypeError, RecursionError) as cause:
        raise error(f"{source} is not a valid symbol, or is cut short: {cause}") from None


def check_file(name: str, error: type[Exception]) -> None:
    """Check a local file. Missing and remote files are left to the engine."""
    path = name.removeprefix("file://")
    if os.path.isfile(path):
        with open(path, encoding="latin-1") as file:
            check_text(file.read(), error, name)


def _check_graph(graph: Any) -> None:
    nodes = graph["nodes"]
    for position, node in enumerate(nodes):
        # Nodes come after their inputs, which also rules out cycles.
        _check_ids([entry[0] for entry in node["inputs"] if entry], position)
        _check_ids(node.get("control_deps", []), position)
        for subgraph in node.get("subgraphs", []):
            _check_graph(subgraph)
    _check_ids(graph["arg_nodes"], len(nodes))
    _check_ids([entry[0] for entry in graph["heads"] if entry], len(nodes))


def _check_ids(ids: list[int], limit: int) -> None:
    for node_id in ids:
        if not 0 <= node_id < limit:
            raise ValueError(f"node {node_id} is used before it is defined")
