"""Checks on a symbol that must wait until the shapes of its inputs are known."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..base import MXNetError
from . import reshapes
from .arguments import check_tensordot

Shapes = Mapping[str, tuple[int, ...]]

_TENSORDOTS = ("_npi_tensordot", "_npi_tensordot_int_axes")


def check_traced_tensordots(graph: Any, inputs: Sequence[Any], arrays: Sequence[Any]) -> None:
    """Check a block's graph, whose ranks are unknown until it is called with arrays."""
    given = zip(inputs, (array for array in arrays if array is not None), strict=True)
    shapes = {symbol.name: array.shape for symbol, array in given if hasattr(array, "__array__")}
    _check_tensordots(graph, graph.tojson(), shapes)


def _check_tensordots(graph: Any, text: str, shapes: Shapes) -> None:
    if "_npi_tensordot" not in text:
        return
    nodes = json.loads(text, strict=False)["nodes"]
    outputs = {f"{node['name']}_output" for node in nodes if node["op"] in _TENSORDOTS}
    internals = graph.as_nd_ndarray().get_internals()
    for position, output in enumerate(internals.list_outputs()):  # names may repeat
        if output in outputs:
            _check_tensordot_symbol(internals[position], shapes)


def _check_tensordot_symbol(product: Any, shapes: Shapes) -> None:
    operands = product.get_children()
    known = {name: shapes[name] for name in operands.list_arguments() if name in shapes}
    a_shape, b_shape = operands.infer_shape_partial(**known)[1] or (None, None)
    if a_shape and b_shape:
        attributes = product.list_attr()
        axes = attributes.get("axes") or "{a_axes_summed}, {b_axes_summed}".format(**attributes)
        check_tensordot(len(a_shape), len(b_shape), ast.literal_eval(axes))


class _Reshapes:
    """The Reshape nodes of a graph that some input would not fit."""

    def __init__(self, graph: Any) -> None:
        self._internals = graph.as_nd_ndarray().get_internals()
        self.inputs: list[str] = graph.list_inputs()
        self.nodes: list[tuple[int, tuple[int, ...], object]] = []
        if len(set(self.inputs)) < len(self.inputs):
            return  # shapes are inferred by name
        parsed = json.loads(self._internals.tojson(), strict=False)
        positions = {tuple(entry[:2]): position for position, entry in enumerate(parsed["heads"])}
        for node in parsed["nodes"]:
            if node["op"] == "Reshape":
                attributes = node.get("attrs", {})
                codes = tuple(map(int, re.findall(r"-?\d+", attributes.get("shape", ""))))
                source = positions.get(tuple(node["inputs"][0][:2]))
                if source is not None and not reshapes.always_fits(codes):
                    self.nodes.append((source, codes, attributes.get("reverse")))

    def check(self, shapes: Shapes) -> None:
        if not self.nodes:
            return
        everything = _inferred(self._internals, shapes)
        for source, codes, reverse in self.nodes:
            # Where the engine refuses a reshape, only the graph before it can be inferred.
            found = everything[source:] or _inferred(self._internals[source], shapes)
            if not found:
                return  # the engine reports its own failure
            reshapes.check_size(found[0], codes, reverse)


def _inferred(graph: Any, shapes: Shapes) -> list[tuple[int, ...]]:
    known = {name: shapes[name] for name in graph.list_inputs() if name in shapes}
    try:
        return graph._infer_shape_impl(True, **known)[1] or []
    except (MXNetError, TypeError):  # TypeError: an input is named like a parameter
        return []


def check_binding(graph: Any, shapes: Mapping[str, Any]) -> None:
    """Check a symbol that is about to get an executor. Only tuples count as shapes."""
    text = graph.tojson()
    known = {name: shape for name, shape in shapes.items() if isinstance(shape, tuple)}
    _check_tensordots(graph, text, known)
    if '"Reshape"' in text:
        _Reshapes(graph).check(known)


class CallCheck:
    """Checks a CachedOp's reshapes once for each new set of shapes, such as a last, short batch."""

    def __init__(self, nodes: _Reshapes, data_indices: Sequence[int]) -> None:
        self._nodes, self._data_indices = nodes, data_indices
        self._passed: set[tuple[tuple[int, ...], ...]] = set()

    def __call__(self, arrays: Sequence[Any]) -> None:
        if len(arrays) != len(self._nodes.inputs):
            return  # the engine says how many it wants
        key = tuple([arrays[index].shape for index in self._data_indices])
        if key not in self._passed:
            shapes = (array.shape for array in arrays)
            self._nodes.check(dict(zip(self._nodes.inputs, shapes, strict=True)))
            self._passed.add(key)


def call_check(graph: Any, flags: Sequence[tuple[str, Any]]) -> CallCheck | None:
    """Give the check for a CachedOp, or None if no input can make its graph go wrong."""
    if '"Reshape"' not in graph.tojson() or not (nodes := _Reshapes(graph)).nodes:
        return None
    indices = dict(flags).get("data_indices")  # the other inputs are parameters
    return CallCheck(nodes, indices if isinstance(indices, list) else range(len(nodes.inputs)))
