"""Which of the generated operator functions get a check or a correction."""

import functools
from collections.abc import Callable
from typing import Any

from .._corrections import fortran_order, fused_rnn
from . import reshapes
from .arguments import ArgumentError

_GROUP_KEYWORDS = {
    **dict.fromkeys(("Convolution", "Convolution_v1", "_npx_convolution"), "num_group"),
    **dict.fromkeys(("Deconvolution", "_npx_deconvolution"), "num_group"),
    "GroupNorm": "num_groups",
}


def _with_groups(function: Callable[..., Any], keyword: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(keyword) in (0, "0"):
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
    if name in _GROUP_KEYWORDS:
        return _with_groups(function, _GROUP_KEYWORDS[name])
    if name == "reset_arrays":
        return _unrecorded(function)
    if name == "_np_reshape":
        return fortran_order.honoured(function)
    if name in ("RNN", "_npx_rnn") and fused_rnn.is_stock():
        return fused_rnn.checked(function)
    return function
