"""Gradients that pass through Python. A `Function`'s runs on one of the engine's threads."""

from collections.abc import Sequence
from typing import Any

from ..base import MXNetError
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


def require_constant(head_gradients: Any) -> None:
    """For `create_graph`, whose graph would leave out how these depend on the variables."""
    from .. import autograd

    is_list = isinstance(head_gradients, list | tuple)
    for array in head_gradients if is_list else [head_gradients]:
        try:
            is_computed = (
                array is not None and autograd.get_symbol(array).get_children() is not None
            )
        except MXNetError:
            continue  # it is in no graph
        if is_computed or (array is not None and array.grad is not None):
            raise MXNetError("with create_graph, head_grads cannot be differentiated; detach them")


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
