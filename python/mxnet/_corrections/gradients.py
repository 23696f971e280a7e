"""The backward pass of an `autograd.Function`, which runs on one of the engine's threads."""

from collections.abc import Sequence
from typing import Any

from ..util import np_array, np_shape

_NULL, _ADD = 0, 3


def are_numpy(outputs: Sequence[Any]) -> bool:
    """Tell whether `backward` should get `mx.np` arrays."""
    return all(hasattr(output, "__array_function__") for output in outputs)


def call_backward(function: Any, heads: Sequence[Any], is_numpy: bool) -> Any:
    if not is_numpy:
        return function.backward(*heads)
    with np_shape(True), np_array(True):
        return function.backward(*(head.as_np_ndarray() for head in heads))


def store(
    targets: Sequence[Any], gradients: Sequence[Any], requests: Sequence[int], is_numpy: bool
) -> None:
    """Write or add each gradient, as its request says."""
    if is_numpy:
        with np_shape(True):
            store(targets, [each.as_nd_ndarray() for each in gradients], requests, False)
        return
    for target, gradient, request in zip(targets, gradients, requests, strict=True):
        if request not in (_NULL, _ADD):
            target[:] = gradient
        elif request == _ADD:
            term = target.zeros_like()
            term[:] = gradient  # which broadcasts and converts, as a write does
            target[:] = target + term
