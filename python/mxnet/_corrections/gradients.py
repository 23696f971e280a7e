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


def merge_repeated(heads: Sequence[Any], gradients: Sequence[Any] | None) -> tuple[Any, Any]:
    """Sum the gradients of a head that is listed twice, of which the engine would keep the last."""
    from .. import autograd

    if len({id(head) for head in heads}) == len(heads):
        return heads, gradients
    sums: dict[int, Any] = {}
    with autograd.pause():
        for head, given in zip(heads, gradients or [None] * len(heads), strict=True):
            term = head.as_nd_ndarray().ones_like() if given is None else given.as_nd_ndarray()
            sums[id(head)] = sums[id(head)] + term if id(head) in sums else term
    return list({id(head): head for head in heads}.values()), list(sums.values())


def with_distinct_outputs(graph: Any) -> Any:
    """The same for a graph to be bound: each repetition of an output becomes a copy."""
    from .. import symbol

    if len(set(names := graph.list_outputs())) == len(names):
        return graph
    outputs = [graph[i].as_nd_ndarray() for i in range(len(names))]
    return symbol.Group(
        [symbol.identity(y) if names[i] in names[:i] else y for i, y in enumerate(outputs)]
    )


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
