"""What `mxnet.onnx.export_model` does."""

from collections.abc import Sequence
from typing import Any

from ..._io.atomic import writing
from .. import UnsupportedError, require_onnx
from .files import loaded
from .graph import Exporter, UserConverters
from .registry import CONVERTERS
from .symbol import DeclaredShape, TypedSymbol

_LARGEST_PROTOBUF = 2**31 - 1


def supported_operators(users: UserConverters) -> list[str]:
    # Variables need no converter, and TypedSymbol spells `dstack` out.
    return sorted({"null", "_npi_dstack", *CONVERTERS, *users})


def _declared_shapes(
    shapes: Sequence[Sequence[int]], dynamic: bool, given: Sequence[DeclaredShape] | None
) -> Sequence[DeclaredShape]:
    if given is None:
        return [[None] * len(shape) for shape in shapes] if dynamic else shapes
    if not dynamic:
        raise ValueError("dynamic_input_shapes needs dynamic=True")
    if [len(shape) for shape in given] != [len(shape) for shape in shapes]:
        raise ValueError(f"dynamic_input_shapes {given} and in_shapes {shapes} differ in rank")
    return given


def export_model(
    users: UserConverters,
    sym: Any,
    params: Any,
    in_shapes: Any,
    in_types: Any,
    path: str,
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Sequence[DeclaredShape] | None = None,
    run_shape_inference: bool = False,
) -> str:
    onnx = require_onnx()
    if in_shapes is None or not all(isinstance(shape, Sequence) for shape in in_shapes):
        raise ValueError(f"in_shapes must be a list with one shape for each input, not {in_shapes}")
    if any(size is None or size < 1 for shape in in_shapes for size in shape):
        raise ValueError("in_shapes must be concrete: mark sizes that vary in dynamic_input_shapes")
    if not isinstance(in_types, list | tuple):
        in_types = [in_types] * len(in_shapes)
    if len(in_types) != len(in_shapes):
        raise ValueError(f"There are {len(in_types)} in_types for {len(in_shapes)} in_shapes")
    declared = _declared_shapes(in_shapes, dynamic, dynamic_input_shapes)
    with loaded(sym, params) as (symbol, weights):
        if sum(array.nbytes for array in weights.values()) > _LARGEST_PROTOBUF:
            raise UnsupportedError("The weights exceed the 2 GiB that one ONNX file can hold")
        typed = TypedSymbol(symbol, weights, in_shapes, in_types, declared)
        model = Exporter(typed, weights, dynamic, users).model(verbose)
    if run_shape_inference:
        model = onnx.shape_inference.infer_shapes(model)
    with writing(path, "wb") as file:
        file.write(model.SerializeToString())
    return path
