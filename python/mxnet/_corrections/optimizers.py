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


class DefaultRate(float):
    """An optimizer's default learning rate, which gives way to a scheduler's."""


def choose_rate(rate: Any, scheduler: Any) -> Any:
    """Give the optimizer's own rate, and make a scheduler start from one that the user gave."""
    if scheduler is None:
        return 0.01 if rate is None else float(rate) if isinstance(rate, DefaultRate) else rate
    if isinstance(rate, DefaultRate):
        return float(scheduler.base_lr)
    if rate is not None and scheduler.base_lr != rate:
        print("The optimizer's learning_rate replaces the base_lr of its lr_scheduler.")
        scheduler.base_lr = rate
        for name in {"base_lr_orig", "warmup_final_lr"} & vars(scheduler).keys():
            setattr(scheduler, name, rate)
    return rate
