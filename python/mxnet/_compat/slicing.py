"""A short way for the commonest indices that copy: slices, integers and an ellipsis."""

from collections.abc import Callable
from typing import Any

_WHOLE = slice(None)


def copied(array: Any, shape: tuple[int, ...], key: Any, operator: Callable[..., Any]) -> Any:
    """Give `array[key]`, or None if the key is of another kind, or gives a view or nothing."""
    if type(key) is not tuple or len(key) > len(shape):
        return None
    ellipses = [place for place, part in enumerate(key) if part is Ellipsis]
    place = ellipses[0] if ellipses else len(key)
    before, after = key[:place], key[place + 1 :]
    parts = before + (_WHOLE,) * (len(shape) - len(before) - len(after)) + after
    bounds, lengths = [], []
    is_view, has_several = True, False
    for part, length in zip(parts, shape, strict=True):
        if type(part) is slice:
            count = len(positions := range(*part.indices(length)))
            if count == 0:
                return None
            is_view &= count == 1 or positions.step == 1
            bounds.append((part.start, part.stop, part.step))
            lengths.append(count)
        elif type(part) is int and -length <= part < length:
            count = 1
            bounds.append((part, part + 1 or None, None))
        else:
            return None
        is_view &= count == length or not has_several
        has_several |= count > 1
    if is_view:
        return None
    result = operator(array, *zip(*bounds, strict=True))
    if len(lengths) == len(shape):
        return result
    # mx.np's own reshape would copy again.
    return getattr(result, "reshape_view", result.reshape)(tuple(lengths))
