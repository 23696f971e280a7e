"""Corrections to the optimizers. With MXNET_STOCK_OPERATORS=1 each gives the stock result."""

import functools
from typing import Any

from .switch import wants_stock

_NEGLIGIBLE = 2.0**-60  # as a difference from 1


@functools.lru_cache(maxsize=16)
def _momentum_product(beta1: float, decay: float, steps: int) -> float:
    product = 1.0
    for step in range(1, steps + 1):
        product *= beta1 * (1 - 0.5 * 0.96 ** (step * decay))
        if product < _NEGLIGIBLE:
            return 0.0
    return product


def nadam_schedule(nadam: Any, momentum: float, steps: int) -> float:
    """Multiply the momenta of one weight's steps. MXNet multiplied in those of every weight.

    It follows from the count of steps, so saved states need nothing new.
    """
    if wants_stock():
        return float(nadam.m_schedule * momentum)
    return _momentum_product(float(nadam.beta1), float(nadam.schedule_decay), int(steps))


def lars_starts_step(lars: Any) -> bool:
    """Tell whether the current learning rate becomes the last one.

    It did for each group of weights, so only the first group had its momentum corrected.
    """
    last_update, lars.rate_update = getattr(lars, "rate_update", None), lars.num_update
    return wants_stock() or last_update != lars.num_update


def adamax_divisor(largest_gradient: Any) -> Any:
    """Avoid 0 / 0 where every gradient so far was zero."""
    return largest_gradient if wants_stock() else largest_gradient + (largest_gradient == 0)


def own_gradient(gradient: Any) -> Any:
    """Copy a gradient that is about to be changed, or kept past the next backward pass."""
    return gradient if wants_stock() else gradient.copy()
