"""Arithmetic between an mx.np array and an operand of another type."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np

from ..base import MXNetError

_INTEGERS = (int, np.integer, np.bool_)


def exactly(number: SupportsFloat) -> float | int:
    """The engine parses a number's text, and digits keep what a float would round."""
    value = float(number)
    if abs(value) >= 2**53 and isinstance(number, _INTEGERS):
        return int(number)
    return value


def with_number(operator: Callable[..., Any], array: Any, number: SupportsFloat, out: Any) -> Any:
    """Applies a scalar operator, which by default takes its number for an integer."""
    if isinstance(number, _INTEGERS):
        return operator(array, exactly(number), out=out)
    value = float(number)
    # `counts *= 2.0` has always worked.
    stays_whole = out is not None and value.is_integer() and np.dtype(out.dtype).kind != "f"
    if stays_whole:
        return operator(array, value, out=out)
    return operator(array, value, out=out, is_int=False)


def into(out: Any, operator: Callable[..., Any], left: Any, right: Any) -> Any:
    """As in NumPy, integers take a wider result. Sums are int64, so `a -= a.sum()` needs this."""
    try:
        return operator(left, right, out=out)
    except MXNetError:
        result = operator(left, right)
        are_integers = all(np.dtype(array.dtype).kind in "iu" for array in (out, result))
        if not are_integers or result.shape != out.shape or result.dtype == out.dtype:
            raise
        return result.astype(out.dtype).copyto(out)


def widened(array: Any) -> Any:
    """For an operator that adds up in the array's own type, where integers would wrap round."""
    return array.astype("int64", copy=False) if np.dtype(array.dtype).kind in "iu" else array
