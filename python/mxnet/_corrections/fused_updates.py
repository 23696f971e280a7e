"""One pass over a weight, for the optimizers that MXNet writes as many operators.

The extension takes these rules through `adam_update`, which also has two states.
"""

import functools
from typing import Any

import numpy as np

from .._conda import engine
from ..ndarray import adam_update

# As native/kernels/nn/updates.h numbers them.
_RULES = ("adagrad", "adadelta", "adamax", "nadam", "dcasgd")


@functools.cache
def _is_available() -> bool:
    return "adam_update" in engine.operators()


def update(
    rule: str, optimizer: Any, weight: Any, gradient: Any, states: tuple[Any, Any], **keywords: Any
) -> bool:
    """Returns False, having done nothing, where the optimizer's own operators must do it."""
    kind = weight.dtype
    arrays = (weight, gradient, *states)
    if not (
        _is_available()
        and kind in (np.float32, np.float64)
        and all(each.stype == "default" and each.dtype == kind for each in arrays)
        and not engine.acts_as_gpu(weight.ctx)
    ):
        return False
    if optimizer.clip_gradient is not None:
        keywords["clip_gradient"] = optimizer.clip_gradient
    adam_update(
        *arrays,
        out=weight,
        rescale_grad=optimizer.rescale_grad,
        __rule__=_RULES.index(rule),
        **keywords,
    )
    return True
