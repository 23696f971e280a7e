"""Checks on arguments that the engine takes on trust, and crashes on."""

import ast
import functools
import json
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .removed_numpy import normalize_axis_tuple

_TENSORDOTS = ("_npi_tensordot", "_npi_tensordot_int_axes")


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
    given = zip(inputs, (array for array in arrays if array is not None), strict=True)
    shapes = {symbol.name: array.shape for symbol, array in given if hasattr(array, "__array__")}
    nodes = json.loads(text)["nodes"]
    outputs = {f"{node['name']}_output" for node in nodes if node["op"] in _TENSORDOTS}
    internals = graph.as_nd_ndarray().get_internals()
    for position, output in enumerate(internals.list_outputs()):  # names may repeat
        if output in outputs:
            _check_tensordot_symbol(internals[position], shapes)


def _check_tensordot_symbol(product: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    operands = product.get_children()
    known = {name: shapes[name] for name in operands.list_arguments() if name in shapes}
    a_shape, b_shape = operands.infer_shape_partial(**known)[1] or (None, None)
    if a_shape and b_shape:
        attributes = product.list_attr()
        axes = attributes.get("axes") or "{a_axes_summed}, {b_axes_summed}".format(**attributes)
        check_tensordot(len(a_shape), len(b_shape), ast.literal_eval(axes))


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
        and abs(float(divisor)) < 1
        and np.dtype(array.dtype).kind in "iu"
    ):
        raise ZeroDivisionError(f"{divisor} is zero as a divisor of an integer array")


def _reshape_fits(source: Sequence[int], codes: Sequence[int]) -> bool:
    """Follow Reshape's special codes far enough to know the size of its result."""
    size, axis, position, inferred = 1, 0, 0, False
    while position < len(codes):
        code = int(codes[position])
        taken = {-2: max(len(source) - axis, 0), -3: 2}.get(code, 1)
        if code == -1:
            inferred = True
        else:
            size *= code if code > 0 else math.prod(source[axis : axis + taken])
        axis += taken
        position += 3 if code == -4 else 1  # the engine checks the two parts of a split
    total = math.prod(source)
    return total == 0 or (total % size == 0 if inferred else total == size)


def checked_reshape(reshape: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the Reshape operator, which copies its whole input into a result of any size."""
    names = ("data", "shape", "reverse")

    @functools.wraps(reshape)
    def checked(*args: Any, **kwargs: Any) -> Any:
        data, shape, reverse = map((dict(zip(names, args, strict=False)) | kwargs).get, names)
        codes = (shape,) if isinstance(shape, (int, np.integer)) else shape
        if data is not None and isinstance(codes, (list, tuple)) and codes:
            step = -1 if str(reverse).lower() in ("true", "1") else 1
            if not _reshape_fits(data.shape[::step], codes[::step]):
                raise ValueError(f"cannot reshape an array of shape {data.shape} into {shape}")
        return reshape(*args, **kwargs)

    return checked
