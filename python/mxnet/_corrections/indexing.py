"""Masks as indices, and values that an assignment would misread."""

from typing import Any

import numpy as np

from .._safety.handles import OwnHandle

_LARGEST_EXACT = 2**53  # the engine takes numbers as float64


def _as_mask(array: Any, index: Any) -> Any:
    """Give the index as a NumPy mask, or None if it is no mask or MXNet handles it."""
    if isinstance(index, list):
        first = index
        while isinstance(first, list) and first:
            first = first[0]
        if not isinstance(first, (bool, np.bool_)):
            return None
    else:
        both_numpy = type(index) is type(array) and hasattr(array, "__array_function__")
        if both_numpy or getattr(index, "dtype", None) != np.bool_ or index.ndim == 0:
            return None
    mask = np.asarray(index)
    return mask if mask.dtype == np.bool_ else None


def without_masks(array: Any, key: Any) -> tuple[Any, tuple[int, ...] | None]:
    """Replace each mask, which MXNet would read as indices 0 and 1, by the positions it selects.

    Also give the shape of the selection if it is empty, which the engine's operators refuse.
    """
    parts = key if isinstance(key, tuple) else (key,)
    masks = [_as_mask(array, part) for part in parts]
    if all(mask is None for mask in masks):
        return key, None
    host: list[Any] = []
    positions: list[Any] = []
    for part, mask in zip(parts, masks, strict=True):
        if mask is not None:
            host.append(mask)
            positions.extend(mask.nonzero())
        else:
            if hasattr(part, "asnumpy"):
                host.append(np.asarray(part, bool if part.dtype == np.bool_ else int))
            else:
                host.append(part)
            positions.append(part)
    # Elements without a size cost nothing, and NumPy checks each mask against its axes.
    selection = np.empty(array.shape, [])[tuple(host)]
    return tuple(positions), None if selection.size else selection.shape


def may_overlap(target: Any, value: Any) -> bool:
    """Tell whether `value` must be copied before it is written into `target`."""
    separate = type(target.handle) is OwnHandle is type(value.handle)
    return not separate or target.handle is value.handle


def is_too_long(value: Any, target: Any) -> bool:
    """Tell whether an integer would be rounded on its way into an integer array."""
    return (
        isinstance(value, (int, np.integer))
        and abs(int(value)) > _LARGEST_EXACT
        and target.dtype == np.int64
    )
