"""Checks on arguments that the engine takes on trust, and crashes on."""

import ast
import json
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .removed_numpy import normalize_axis_tuple


def check_tensordot(a_ndim: int, b_ndim: int, axes: Any) -> None:
    """Raise unless both arrays have the axes to sum over, each named once."""
    if isinstance(axes, (list, tuple)):
        a_axes, b_axes = axes
        normalize_axis_tuple(a_axes, a_ndim, "tensordot's first axes")
        normalize_axis_tuple(b_axes, b_ndim, "tensordot's second axes")
    elif operator.index(axes) > min(a_ndim, b_ndim):
        raise ValueError(
            f"tensordot cannot sum over {axes} axes of arrays with {a_ndim} and {b_ndim} dimensions"
        )


def check_traced_tensordots(graph: Any, inputs: Sequence[Any], arrays: Sequence[Any]) -> None:
    """Check a block's graph, whose ranks are unknown until it is called with arrays."""
    text = graph.tojson()
    if "_npi_tensordot" not in text:
        return
    given = (array for array in arrays if array is not None)
    shapes = {s.name: a.shape for s, a in zip(inputs, given, strict=True) if hasattr(a, "asnumpy")}
    internals = graph.as_nd_ndarray().get_internals()
    positions = {name: position for position, name in enumerate(internals.list_outputs())}
    for node in json.loads(text)["nodes"]:
        if node["op"] not in ("_npi_tensordot", "_npi_tensordot_int_axes"):
            continue
        operands = internals[positions[f"{node['name']}_output"]].get_children()
        known = {name: shapes[name] for name in operands.list_arguments() if name in shapes}
        a_shape, b_shape = operands.infer_shape_partial(**known)[1] or (None, None)
        if a_shape and b_shape:
            names = ("axes",) if "axes" in node["attrs"] else ("a_axes_summed", "b_axes_summed")
            axes = [ast.literal_eval(node["attrs"][name]) for name in names]
            check_tensordot(len(a_shape), len(b_shape), axes if len(axes) == 2 else axes[0])


def bound_indices(shape: Sequence[int], indices: Any) -> None:
    """Check the indices of an assignment, one row to an axis, and wrap the negative ones.

    The engine does both when it reads, but writes wherever it is told.
    """
    rows = indices.asnumpy()
    if rows.size == 0:
        return
    for axis, (size, row) in enumerate(zip(shape, rows, strict=False)):
        for index in (row.min(), row.max()):
            if not -size <= index < size:
                raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    if rows.min() < 0:
        sizes = np.reshape(shape[: len(rows)], (-1,) + (1,) * (rows.ndim - 1))
        indices._sync_copyfrom(rows % sizes)


def check_divisor(array: Any, divisor: Any) -> None:
    """Raise if an integer array is divided by a number that the engine truncates to zero."""
    if (
        isinstance(divisor, (int, float, np.generic))
        and hasattr(array, "asnumpy")
        and abs(divisor) < 1
        and np.dtype(array.dtype).kind in "iu"
    ):
        raise ZeroDivisionError(f"{divisor} is zero as a divisor of an integer array")
