"""`mx.np.linalg.norm` of order 1 and infinity."""

import math
from typing import Any

_INFINITIES = {math.inf: "inf", -math.inf: "-inf"}


def spelled_out(order: Any, axis: Any, *, ndim: int | None) -> tuple[Any, Any]:
    """Name an infinite order as MXNet does, and the axes of a matrix. A symbol has no `ndim`."""
    is_matrix = axis is None and order is not None and ndim == 2
    return _INFINITIES.get(order, order), (0, 1) if is_matrix else axis


def sums_lines(order: Any, axis: Any) -> bool:
    """Tell whether the norm is a matrix's extreme sum of a row or a column."""
    is_matrix = isinstance(axis, tuple) and len(axis) == 2
    return is_matrix and order in (1, -1, "inf", "-inf")


def of_line_sums(magnitudes: Any, order: Any, axis: tuple[int, int], *, keepdims: bool) -> Any:
    """The sum keeps its axis, so that the other's number stays valid."""
    sums = magnitudes.sum(axis=axis[order in ("inf", "-inf")], keepdims=True)
    return (sums.max if order in (1, "inf") else sums.min)(axis=axis, keepdims=keepdims)


def of_any_rank(where: Any, magnitudes: Any, order: str, *, keepdims: bool) -> Any:
    """An infinite norm of a symbol, which adds up each row only if it turns out to be a matrix."""
    plain = magnitudes.as_nd_ndarray()
    is_matrix = (plain.shape_array().size_array() == 2).as_np_ndarray().reshape(())
    rows = magnitudes.sum(axis=-1, keepdims=True)
    extremes = (getattr(each, "max" if order == "inf" else "min") for each in (rows, magnitudes))
    return where(is_matrix, *(extreme(keepdims=keepdims) for extreme in extremes))
