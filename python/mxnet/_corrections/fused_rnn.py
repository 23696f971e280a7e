"""The RNN options that oneDNN ignores, for engines that keep their stock RNN operator."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from .._conda import engine
from ..base import MXNetError
from ..runtime import Features

Function = Callable[..., Any]

_INPUTS = ("data", "parameters", "state", "state_cell")
_GATES = {"lstm": 4, "gru": 3}


@functools.cache
def is_stock() -> bool:
    """Tell whether the engine's RNN is uncorrected."""
    return "RNN" not in engine.operators()


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def _on_cpu(data: Any) -> bool:
    if hasattr(data, "__array__"):
        return bool(data.ctx.device_type != "gpu")
    return not Features().is_enabled("CUDA")  # a symbol has no context yet


def loses_dropout(data: Any, rate: Any, layers: Any) -> bool:
    """Tell whether the stock operator would leave out dropout between layers."""
    return is_stock() and float(rate) > 0 and int(layers) > 1 and _on_cpu(data)


def by_layer(ops: Any, data: Any, parameters: list[Any], *states: Any, **options: Any) -> list[Any]:
    """Run a stacked RNN one layer at a time. `ops` is `mx.nd` or `mx.sym`."""
    _refuse_ignored(options)
    rate = options["p"]
    # Unlike a slice, a split lets a symbol's states learn the batch size from the data.
    shares = [ops.split(state, num_outputs=len(parameters), axis=0) for state in states]
    options |= {"p": 0, "num_layers": 1, "state_outputs": True}
    last_states = []
    for layer, weights in enumerate(parameters):
        own = [share[layer] for share in shares]
        data, *last = ops.RNN(
            ops.Dropout(data, p=rate) if layer else data, weights, *own, **options
        )
        last_states.append(last)
    return [data, *(ops.concat(*kind, dim=0) for kind in zip(*last_states, strict=True))]


def _stacked_arrays(data: Any, parameters: Any, *states: Any, **options: Any) -> Any:
    """Cut the operator's vector, which has every layer's weights and then every layer's biases."""
    from .. import ndarray

    hidden, layers = int(options["state_size"]), int(options["num_layers"])
    directions = 1 + _is_true(options.get("bidirectional"))
    rows = directions * hidden * _GATES.get(options["mode"], 1)
    widths = [data.shape[2]] + [directions * hidden] * (layers - 1)
    sizes = [rows * (width + hidden) for width in widths] + [2 * rows] * layers
    if parameters.shape != (sum(sizes),):
        raise MXNetError(f"RNN needs {sum(sizes)} parameters, not an array of {parameters.shape}")
    ends = [sum(sizes[: part + 1]) for part in range(len(sizes))]
    parts = [parameters.slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
    vectors = [ndarray.concat(*parts[layer::layers], dim=0) for layer in range(layers)]
    results = by_layer(ndarray, data, vectors, *states, **options)
    return results if _is_true(options.get("state_outputs")) else results[0]


def _refuse_ignored(options: dict[str, Any]) -> None:
    clips = any(options.get(f"lstm_state_clip_{end}") is not None for end in ("min", "max"))
    for option, used, instead in (
        ("use_sequence_length", _is_true(options.get("use_sequence_length")), "valid_length"),
        ("lstm_state_clip_min and _max", clips, "a clip of its state"),
    ):
        if used:
            raise MXNetError(
                f"On a CPU, this engine's fused RNN would ignore {option}. "
                f"Unroll a cell of mx.gluon.rnn with {instead}."
            )


def checked(operator: Function) -> Function:
    """Wrap the operator's function, to apply dropout and to refuse what it would ignore."""

    @functools.wraps(operator)
    def call(*args: Any, **kwargs: Any) -> Any:
        options = dict(zip(_INPUTS, args, strict=False)) | kwargs
        inputs = [options.pop(name) for name in _INPUTS if options.get(name) is not None]
        if inputs and _on_cpu(inputs[0]):
            _refuse_ignored(options)
        if inputs and loses_dropout(inputs[0], options.get("p", 0), options.get("num_layers", 1)):
            plain = options.get("out") is None and not options.get("projection_size")
            if plain and hasattr(inputs[0], "__array__"):
                results = _stacked_arrays(*(array.as_nd_ndarray() for array in inputs), **options)
                if not hasattr(inputs[0], "__array_function__"):
                    return results
                if isinstance(results, list):
                    return [result.as_np_ndarray() for result in results]
                return results.as_np_ndarray()
            warnings.warn(
                "On a CPU, this engine's fused RNN ignores p, the dropout between layers. "
                "The layers of mx.gluon.rnn apply it.",
                RuntimeWarning,
                stacklevel=2,
            )
        return operator(*args, **kwargs)

    return call


def layer_parameters(ops: Any, arrays: dict[str, Any], layers: int, directions: int) -> list[Any]:
    """Pack the parameters of a Gluon RNN into one vector for each layer."""
    names = [
        f"{direction}{{}}_{source}_{kind}"
        for kind in ("weight", "bias")
        for direction in "lr"[:directions]
        for source in ("i2h", "h2h", "h2r")
    ]
    vectors = []
    for layer in range(layers):
        own = (arrays.get(name.format(layer)) for name in names)
        flat = [array.as_nd_ndarray().reshape(-1) for array in own if array is not None]
        vectors.append(ops._internal._rnn_param_concat(*flat, dim=0))
    return vectors
