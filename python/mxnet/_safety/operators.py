"""Which of the generated operator functions get a check or a correction."""

import functools
import re
from collections.abc import Callable
from typing import Any

from .._corrections import fortran_order, fused_rnn
from . import reshapes
from .arguments import ArgumentError

_CONVOLUTIONS = ("Convolution", "Convolution_v1", "Deconvolution", "_npx_convolution")
_SPLITS = ("_split_v2", "_npi_split", "_npi_hsplit", "_npi_dsplit")
# A keyword that kills the process below a least value, and its position if callers give it so.
_LEAST: dict[str, tuple[str, int, int | None]] = {
    **dict.fromkeys((*_CONVOLUTIONS, "_npx_deconvolution"), ("num_group", 1, None)),
    **dict.fromkeys(_SPLITS, ("sections", 0, 4)),
    "GroupNorm": ("num_groups", 1, None),
    "_contrib_ModulatedDeformableConvolution": ("im2col_step", 1, None),
}


def _with_least(
    function: Callable[..., Any], keyword: str, least: int, position: int | None
) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        value = args[position] if position and position < len(args) else kwargs.get(keyword)
        if re.fullmatch("-?[0-9]+", text := str(value)) and int(text) < least:
            raise ArgumentError(f"{keyword} must be at least 1")
        return function(*args, **kwargs)

    return call


def _unrecorded(function: Callable[..., Any]) -> Callable[..., Any]:
    """Recording an operator that has no output crashes."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        from mxnet import autograd

        with autograd.pause():
            return function(*args, **kwargs)

    return call


def guarded(name: str, function: Callable[..., Any], *, has_arrays: bool) -> Callable[..., Any]:
    """Wrap the few operators that need it, so that the others pay nothing."""
    if name in ("Reshape", "reshape"):
        return reshapes.checked(function, has_arrays=has_arrays)
    if name in _LEAST:
        return _with_least(function, *_LEAST[name])
    if name == "reset_arrays":
        return _unrecorded(function)
    if name == "_np_reshape":
        return fortran_order.honoured(function)
    if name in ("RNN", "_npx_rnn") and fused_rnn.is_stock():
        return fused_rnn.checked(function)
    return function
