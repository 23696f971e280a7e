"""Corrections to the optimizers."""

import functools
from typing import Any

_NEGLIGIBLE = 2.0**-60  # as a difference from 1


@functools.lru_cache(maxsize=16)
def nadam_schedule(beta1: float, decay: float, steps: int) -> float:
    """Multiply the momenta of one weight's steps. MXNet multiplied in those of every weight.

    It follows from the count of steps, so saved states need nothing new.
    """
    product = 1.0
    for step in range(1, steps + 1):
        product *= beta1 * (1 - 0.5 * 0.96 ** (step * decay))
        if product < _NEGLIGIBLE:
            return 0.0
    return product


def lars_starts_step(lars: Any) -> bool:
    """Tell whether the current learning rate becomes the last one.

    It did for each group of weights, so only the first group had its momentum corrected.
    """
    last_update, lars.rate_update = getattr(lars, "rate_update", None), lars.num_update
    return bool(last_update != lars.num_update)
