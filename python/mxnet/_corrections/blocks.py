"""Hybridized blocks give plain ones' results, on any thread, and export all that they hold."""

import copy
import itertools
import operator
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from .. import autograd, ndarray, symbol
from ..base import MXNetError
from ..symbol.contrib import _get_graph_inputs
from ..symbol.numpy import _Symbol

# Held while a block builds its graph or makes its parameters. One thread does so for all.
first_call = threading.RLock()


def _release_in_child() -> None:
    global first_call
    first_call = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)

_lone_layers = itertools.count()
# What a cell carries from one step to the next in Python, where a graph cannot see it.
_MEMORIES = ("_prev_output", "drop_inputs_mask", "drop_states_mask", "drop_outputs_mask")


def _with_outputs(graph: Any, outputs: Sequence[Any]) -> Any:
    changed = symbol.Group(outputs)
    return changed.as_np_ndarray() if isinstance(graph, _Symbol) else changed


def cached_op(graph: Any, flags: Any) -> Any:
    """The engine loses the gradient of an output that is an input, so each gets a node of its own.

    It also refuses a graph in which an operator has no gradient, even for predictions.
    """
    plain, inputs = graph.as_nd_ndarray(), set(graph.list_inputs())
    names = plain.list_outputs()
    outputs = [plain[i] for i in range(len(names))]
    if inputs.intersection(names):
        outputs = [
            symbol.identity(each, name=f"{name}_returned{i}") if name in inputs else each
            for i, (name, each) in enumerate(zip(names, outputs, strict=True))
        ]
    try:
        made = ndarray.CachedOp(_with_outputs(graph, outputs), flags)
    except MXNetError as error:
        blocked = [symbol.BlockGrad(each, name=f"blocked{i}") for i, each in enumerate(outputs)]
        made = ndarray.CachedOp(_with_outputs(graph, blocked), flags)
        made.gradient_error = str(error)
    made.origin, made.gradients = (graph, flags), []
    return made


def _remembering(block: Any) -> Iterator[tuple[Any, str]]:
    yield from ((block, name) for name in _MEMORIES if hasattr(block, name))
    for child in block._children.values():
        yield from _remembering(child)


def build_once(block: Any, args: Sequence[Any]) -> None:
    with first_call:
        if block._cached_op is not None:
            return
        # Tracing must neither see arrays there, nor leave symbols.
        kept = [(cell, name, getattr(cell, name)) for cell, name in _remembering(block)]
        block._remembers_steps = bool(kept) and hasattr(block, "state_info")
        for cell, name, _ in kept:
            setattr(cell, name, None)
        try:
            block._build_cache(*args)
        finally:
            for cell, name, value in kept:
                setattr(cell, name, value)


def _follow_gradients(block: Any) -> None:
    """With static shapes, the engine goes on writing to the first gradient arrays that it met."""
    gradients = [each._grad for is_input, each in block._cached_op_args if not is_input]
    if any(map(operator.is_not, gradients, block._cached_op.gradients)):
        block._cached_op = cached_op(*block._cached_op.origin)
    block._cached_op.gradients = gradients


def can_replay(block: Any) -> bool:
    """Whether the block's graph suits this call."""
    if ("static_shape", True) in block._flags and autograd.is_recording():
        _follow_gradients(block)
    if block._cached_op.gradient_error and autograd.is_recording():
        return False
    return not (block._remembers_steps and autograd.is_training())


def run_plainly(block: Any, args: Sequence[Any]) -> Any:
    """Call the block's own code on arrays. Its children may still use their graphs."""
    parameters = {name: each.data() for name, each in block._reg_params.items()}
    try:
        return block.hybrid_forward(ndarray, *args, **parameters)
    except NotImplementedError:
        if error := block._cached_op and block._cached_op.gradient_error:
            raise MXNetError(error) from None
        raise


def infer_what_can_be(block: Any, args: Sequence[Any]) -> bool:
    """Make the parameters of a graph in which some shapes depend on values. Tell if that worked."""
    if not all(isinstance(each, ndarray.NDArray | None) for each in args):
        return False
    from ..gluon.block import _regroup

    inputs, graph = block._get_graph(*args)
    arrays = (each for each in args if each is not None)
    given = {name.name: array.shape for name, array in zip(inputs, arrays, strict=False)}
    arguments, _, states = graph.infer_shape_partial(**given)
    names = graph.list_arguments() + graph.list_auxiliary_states()
    used = [each for each in block.collect_params().values() if each.name in names]
    shapes = dict(zip(names, arguments + states, strict=True))
    for parameter in used:
        if (shape := shapes[parameter.name]) and min(shape) > 0:
            parameter.shape = shape
            parameter._finish_deferred_init()
    if any(each._deferred_init for each in block._reg_params.values()):
        return False
    if any(each._deferred_init for each in used):
        with autograd.pause():
            run_plainly(block, _regroup(list(args), block._in_format))
    return not any(each._deferred_init for each in used)


def parameters_of_graph(block: Any) -> list[Any]:
    """Those that a backend has added too."""
    held = [each for is_data, each in getattr(block, "_cached_op_args", ()) if not is_data]
    names = set(block._cached_graph[1].list_inputs())
    return held or [each for each in block.collect_params().values() if each.name in names]


def graph_to_export(block: Any) -> Any:
    """The graph, whose variables say how their parameters train now."""
    graph = block._cached_graph[1]
    saved, arguments, changes = graph.attr_dict(), set(graph.list_arguments()), {}
    for each in parameters_of_graph(block):
        now = {"lr_mult": each.lr_mult, "wd_mult": each.wd_mult}
        now["differentiable"] = each.grad_req != "null"
        before = settings_of(saved.get(each.name, {}))
        if each.name in arguments:
            changes[each.name] = {
                f"__{key}__": str(value) for key, value in now.items() if value != before[key]
            }
    if any(changes.values()):
        graph = copy.copy(graph)
        for variable in _get_graph_inputs(graph):
            variable._set_attr(**changes.get(variable.name, {}))
    return graph


def settings_of(attributes: dict[str, str]) -> dict[str, Any]:
    is_constant = attributes.get("__init__", "").startswith("Constant_")
    return {
        "lr_mult": float(attributes.get("__lr_mult__", 1)),
        "wd_mult": float(attributes.get("__wd_mult__", 1)),
        "differentiable": attributes.get("__differentiable__", str(not is_constant)) == "True",
    }


def apply_saved_settings(parameter: Any, attributes: dict[str, str]) -> None:
    settings = settings_of(attributes)
    parameter.lr_mult, parameter.wd_mult = settings["lr_mult"], settings["wd_mult"]
    # A frozen parameter can be thawed, and a constant cannot.
    parameter._differentiable = not attributes.get("__init__", "").startswith("Constant_")
    parameter.grad_req = "write" if settings["differentiable"] else "null"


def key_of(prefix: str, devices: int, channels: int) -> str:
    """Stock SyncBatchNorm layers with one key share their buffers, whatever their sizes."""
    return f"{prefix}{devices}x{channels}" if devices > 1 else f"{prefix}{next(_lone_layers)}"


def with_type_of(block: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options that make a recurrent block's first state, in the type that it was cast to."""
    weights = next(iter(block.params.values()), None)
    if weights is None or weights.dtype in ("float32", ndarray.ndarray.mx_real_t):
        return options
    return {"dtype": weights.dtype, **options}
