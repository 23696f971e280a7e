"""Read an ONNX file as a symbol."""

from typing import Any

from mxnet.libinfo import __version__

from ...._onnx import require_onnx


def import_model(model_file: Any) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """Give the model's symbol, its arguments and its auxiliary states."""
    from ...._onnx.importer.graph import imported

    return imported(require_onnx().load_model(model_file))


def get_model_metadata(model_file: Any) -> dict[str, list[tuple[Any, ...]]]:
    """Give the name and shape of each input and output. From MXNet 1.9 on, inputs have a type."""
    graph = require_onnx().load_model(model_file).graph
    weights = {tensor.name for tensor in graph.initializer}

    def described(value: Any, with_type: bool) -> tuple[Any, ...]:
        tensor = value.type.tensor_type
        shape = tuple(axis.dim_value for axis in tensor.shape.dim)
        return (value.name, shape, tensor.elem_type)[: 2 + with_type]

    typed = not __version__.startswith("1.7")
    return {
        "input_tensor_data": [described(x, typed) for x in graph.input if x.name not in weights],
        "output_tensor_data": [described(y, False) for y in graph.output],
    }
