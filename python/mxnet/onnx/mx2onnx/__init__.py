"""Export to ONNX. The converters, which are slow to import, are in `mxnet._onnx.exporter`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._export_onnx import MXNetGraph


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """List the operators that can be exported. Files always have opset 13."""
    from ..._onnx.exporter import api

    return api.supported_operators(MXNetGraph.converters())


def export_model(
    sym: Any,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: str = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Sequence[Sequence[int | str | None]] | None = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
) -> str:
    """Write a symbol and its parameters, given as objects or as files, and return the file's name.

    `in_shapes` has a concrete shape for each input, and `in_types` one type or one for each. MXNet
    1.7 calls them `input_shape` and `input_type`. With `dynamic`, the sizes that
    `dynamic_input_shapes` gives as None or a name may vary; by default all may.
    """
    from ..._onnx.exporter import api

    return api.export_model(
        MXNetGraph.converters(),
        sym,
        params,
        in_shapes if input_shape is None else input_shape,
        in_types if input_type is None else input_type,
        onnx_file_path,
        verbose,
        dynamic,
        dynamic_input_shapes,
        run_shape_inference,
    )
