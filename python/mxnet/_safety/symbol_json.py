"""Checks on a saved symbol. The engine's reader hangs or crashes on a damaged one."""

import ctypes
import json
import os
from typing import Any

from ..base import _LIB, check_call

# The engine writes control characters unescaped, and ignores what follows the graph.
_DECODER = json.JSONDecoder(strict=False)


def check_text(text: str, error: type[Exception], source: str = "the text") -> None:
    """Raise `error` unless `text` is a whole graph that refers only to its own nodes."""
    try:
        graph = _DECODER.raw_decode(text.lstrip())[0]
        _check_graph(graph)
        # The engine ignores the file's own count of outputs, which an edit may have left stale.
        if _missing_output(graph) and (missing := _missing_output(_as_the_engine_reads(text))):
            raise ValueError(missing)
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


def _missing_output(graph: Any) -> str | None:
    starts = graph.get("node_row_ptr", [])
    inputs = (entry for node in graph["nodes"] for entry in node["inputs"])
    for node_id, output, *_ in filter(None, (*inputs, *graph["heads"])):
        count = starts[node_id + 1] - starts[node_id] if node_id + 1 < len(starts) else 1
        if not 0 <= output < count:
            return f"node {graph['nodes'][node_id]['name']} has no output {output}"
    return None


def _as_the_engine_reads(text: str) -> Any:
    handle, saved = ctypes.c_void_p(), ctypes.c_char_p()
    check_call(_LIB.MXSymbolCreateFromJSON(text.encode(), ctypes.byref(handle)))
    try:
        check_call(_LIB.MXSymbolSaveToJSON(handle, ctypes.byref(saved)))
        return _DECODER.decode((saved.value or b"").decode())
    finally:
        check_call(_LIB.NNSymbolFree(handle))


def _check_ids(ids: list[int], limit: int) -> None:
    for node_id in ids:
        if not 0 <= node_id < limit:
            raise ValueError(f"node {node_id} is used before it is defined")
