"""Checks on arguments that the engine takes on trust, and crashes on."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._compat.removed_numpy import normalize_axis_tuple
from ..base import MXNetError


class ArgumentError(MXNetError, ValueError):  # type: ignore[misc]
    """Also an MXNetError, which the engine raises for those of these mistakes that it notices."""


def check_tensordot(a_ndim: int, b_ndim: int, axes: Any) -> None:
    """Raise unless both arrays have the axes to sum over, each named once."""
    if isinstance(axes, (list, tuple)):
        a_axes, b_axes = axes
        normalize_axis_tuple(a_axes, a_ndim, "tensordot's first axes")
        normalize_axis_tuple(b_axes, b_ndim, "tensordot's second axes")
    elif operator.index(axes) > min(a_ndim, b_ndim):
        raise ArgumentError(
            f"tensordot cannot sum over {axes} axes of arrays with {a_ndim} and {b_ndim} dimensions"
        )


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


def draws_any(size: Any) -> bool:
    """Tell whether a random function's `size` asks for a sample at all."""
    return size is None or bool(np.prod(size))
