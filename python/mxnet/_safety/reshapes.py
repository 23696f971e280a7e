"""Checks on the Reshape operator, which copies its whole input into a result of any size."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arguments import ArgumentError

_COPY, _INFER, _COPY_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


def _step(reverse: object) -> int:
    return -1 if str(reverse).lower() in ("true", "1") else 1


def check_splits(codes: Sequence[int], reverse: object) -> None:
    """Raise if the engine would divide an axis by zero."""
    ordered = list(codes)[:: _step(reverse)]
    for position, code in enumerate(ordered):
        if code == _SPLIT and ordered[position + 1 : position + 3] in ([0, -1], [-1, 0]):
            raise ArgumentError(f"cannot reshape into {codes}: a -4 split cannot hold a 0")


def _result(source: Sequence[int], codes: Sequence[int]) -> list[int]:
    """Follow the special codes as the engine does, where it does not refuse them itself."""
    result: list[int] = []
    rest, pending, inferred = list(source), enumerate(map(int, codes)), None
    for position, code in pending:
        used = {_COPY_REST: len(rest), _MERGE: 2}.get(code, 1)
        taken, rest = rest[:used], rest[used:]
        if code in (_COPY, _COPY_REST):
            result += taken
        elif code == _MERGE:
            result.append(math.prod(taken))
        elif code == _SPLIT:
            first, second = (next(pending, (0, 1))[1] for _ in range(2))
            first = math.prod(taken) // max(second, 1) if first == _INFER else first
            result += [first, math.prod(taken) // max(first, 1) if second == _INFER else second]
        elif code == _INFER:
            inferred = position  # among the codes: after -2 or -4, that is another axis
            result.append(1)
        else:
            result.append(code)
    if inferred is not None and inferred < len(result) and all(result):
        result[inferred] = math.prod(source) // math.prod(result)
    return result


def always_fits(codes: Sequence[int]) -> bool:
    """Recognise the likes of `(0, -1)`, which suit every input."""
    return not codes or (_INFER in codes and set(codes) <= {_INFER, _COPY, 1})


def check_size(source: Sequence[int] | None, codes: Sequence[int], reverse: object) -> None:
    """Raise unless the result is as large as its source. An unknown or empty source passes."""
    if not source or min(source) <= 0 or always_fits(codes):
        return
    step = _step(reverse)
    result = _result(source[::step], codes[::step])[::step]
    if math.prod(result) != math.prod(source):
        raise ArgumentError(
            f"cannot reshape an array of shape {source} into {codes}, "
            f"which MXNet reads as {tuple(result)}"
        )


def checked(reshape: Callable[..., Any], *, has_arrays: bool) -> Callable[..., Any]:
    """Wrap the operator's function. A symbol's size is not known until it is bound or called."""
    names = ("data", "shape", "reverse")

    @functools.wraps(reshape)
    def call(*args: Any, **kwargs: Any) -> Any:
        data, shape, reverse = map((dict(zip(names, args, strict=False)) | kwargs).get, names)
        codes = (shape,) if isinstance(shape, (int, np.integer)) else shape
        if isinstance(codes, (list, tuple)):
            if _SPLIT in codes:
                check_splits(codes, reverse)
            if has_arrays:
                check_size(getattr(data, "shape", None), codes, reverse)
        return reshape(*args, **kwargs)

    return call
