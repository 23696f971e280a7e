"""Runs the converters over an ONNX graph, with ONNX's own inference of types and shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mxnet.base import MXNetError
from numpy.typing import NDArray

from .. import UnsupportedError, require_onnx
from .engine import nd, sym
from .folding import fold
from .registry import CONVERTERS, Node
from .sizes import FIX_SHAPES, Size, Unknown, measured
from .tensors import Parameters, Tensor, stored

_STANDARD = ("", "ai.onnx")
_NO_NAME = ("", "?", "-1", "None")
# Anything larger is a weight, whose values the inference of shapes does not need.
_LARGEST_SHAPE_DATA = 256
# Their results are indices or truth values, which MXNet gives in another type.
_RETYPED = {"ArgMax", "ArgMin", "Multinomial", "Range", "IsNaN", "Equal"}
_RETYPED |= {"Less", "LessOrEqual", "Greater", "GreaterOrEqual"}


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def _live(graph: Any) -> tuple[list[Any], set[str]]:
    """The nodes and the tensors that the outputs depend on."""
    needed, nodes = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1], needed


class _Importer:
    def __init__(self, graph: Any, opset: int) -> None:
        self._onnx, self._graph, self._opset = require_onnx(), graph, opset
        self._nodes, self._needed = _live(graph)
        given = {tensor.name for tensor in graph.initializer}
        self._inputs = [info for info in graph.input if info.name not in given]
        self._parameters = Parameters({info.name for info in self._inputs})
        self._tensors: dict[str, Tensor] = {}
        self._unknowns: dict[str, Unknown] = {}
        self._named_sizes: dict[str, Unknown] = {}

    def run(self) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        if foreign := {f"{n.domain}.{n.op_type}" for n in self._nodes if n.domain not in _STANDARD}:
            raise UnsupportedError(f"Operator {', '.join(sorted(foreign))} not implemented.")
        for proto in self._graph.initializer:
            self._add_constant(proto.name, self._onnx.numpy_helper.to_array(proto))
        for info in self._inputs:
            self._add_input(info)
        for proto in self._nodes:
            try:
                self._convert(proto)
            except (UnsupportedError, MXNetError) as error:
                raise UnsupportedError(
                    f"Cannot import {proto.op_type} node {proto.name or proto.output[0]!r}: {error}"
                ) from None
        outputs = [self._tensor(info.name) for info in self._graph.output]
        symbol = sym.Group([tensor.symbol for tensor in outputs])
        self._check_shapes(symbol, outputs)
        arrays = self._parameters.arrays
        arguments, states = (
            {
                name: nd.array(arrays[name], dtype=arrays[name].dtype)
                for name in names
                if name in arrays
            }
            for names in (symbol.list_arguments(), symbol.list_auxiliary_states())
        )
        return symbol, arguments, states

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise ValueError(f"The ONNX model uses {name!r} before anything defines it")
        return self._tensors[name]

    def _add_constant(self, name: str, array: NDArray[Any]) -> None:
        if array.dtype == object and any(isinstance(item, str | bytes) for item in array.flat):
            raise UnsupportedError(f"{name!r} holds strings")
        dtype = np.dtype(np.int64) if array.dtype == object else array.dtype
        self._tensors[name] = Tensor(self._parameters, name, dtype, array.shape, array)

    def _add_input(self, info: Any) -> None:
        if not info.type.HasField("tensor_type"):
            raise UnsupportedError(f"Input {info.name!r} is not a tensor")
        dtype = self._dtype(info.type)
        symbol = sym.var(info.name)
        if dtype != np.float32:  # mx.nd.array makes float32, of indices too.
            symbol = sym.cast(symbol, dtype=stored(dtype))
        dims = info.type.tensor_type.shape.dim
        if any(dim.HasField("dim_value") and dim.dim_value == 0 for dim in dims):
            # MXNet has no empty tensors, but with a fixed shape there is only one such value.
            if info.name in self._needed and not all(dim.HasField("dim_value") for dim in dims):
                raise UnsupportedError(f"Input {info.name!r} is empty: {FIX_SHAPES}")
            self._add_constant(info.name, np.empty([dim.dim_value for dim in dims], dtype))
            return
        labels = [dim.dim_param for dim in dims]
        sizes: list[Size] = []
        for axis, dim in enumerate(dims):
            size = dim.dim_value if dim.dim_value > 0 else -1
            # Inputs share a size by naming it alike, but some exporters give all sizes one name.
            if dim.dim_param not in _NO_NAME and labels.count(dim.dim_param) == 1:
                own = measured(f"{info.name}[{axis}]", symbol, axis, len(dims))
                size = self._named_sizes.setdefault(dim.dim_param, own)
            sizes.append(size)
        ranked = info.type.tensor_type.HasField("shape")
        self._add_symbol(info.name, symbol, dtype, sizes if ranked else None)

    def _add_symbol(
        self, name: str, symbol: Any, dtype: np.dtype[Any], sizes: Sequence[Size] | None
    ) -> None:
        """A size of -1 is one about which nothing is known."""
        shape = None
        if sizes is not None:
            shape = tuple(
                measured(f"{name}[{axis}]", symbol, axis, len(sizes)) if size == -1 else size
                for axis, size in enumerate(sizes)
            )
            self._unknowns.update((size.name, size) for size in shape if isinstance(size, Unknown))
        self._tensors[name] = Tensor(self._parameters, name, dtype, shape, None, symbol)

    def _dtype(self, kind: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self._onnx.helper.tensor_dtype_to_np_dtype(
            kind.tensor_type.elem_type
        )
        return dtype

    def _inferred_shape(self, kind: Any) -> list[Size] | None:
        if not kind.tensor_type.HasField("shape"):
            return None
        return [
            dim.dim_value if dim.HasField("dim_value") else self._unknowns.get(dim.dim_param, -1)
            for dim in kind.tensor_type.shape.dim
        ]

    def _infer(self, proto: Any, inputs: list[Tensor]) -> dict[str, Any]:
        onnx, types, data = self._onnx, {}, {}
        for tensor in inputs:
            shape = tensor.known_shape and [getattr(size, "name", size) for size in tensor.shape]
            element = onnx.helper.np_dtype_to_tensor_dtype(tensor.dtype)
            types[tensor.name] = onnx.helper.make_tensor_type_proto(element, shape)
            if tensor.constant and tensor.values().size <= _LARGEST_SHAPE_DATA:
                data[tensor.name] = onnx.numpy_helper.from_array(tensor.values(), tensor.name)
        infos = [onnx.helper.make_value_info(*item) for item in types.items()]
        graph = onnx.helper.make_graph([proto], "node", infos, [], list(data.values()))
        opsets = [onnx.helper.make_opsetid(proto.domain, self._opset)]
        model = onnx.helper.make_model(graph, opset_imports=opsets)
        try:
            found = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.value_info
        except onnx.shape_inference.InferenceError as error:
            raise UnsupportedError(f"the installed onnx finds it invalid: {error}") from None
        return {info.name: info.type for info in found}

    def _convert(self, proto: Any) -> None:
        value_of = self._onnx.helper.get_attribute_value
        attributes = {item.name: _decoded(value_of(item)) for item in proto.attribute}
        if any(isinstance(value, self._onnx.GraphProto) for value in attributes.values()):
            raise UnsupportedError("control flow is not supported")
        inputs = [self._tensor(name) if name else None for name in proto.input]
        label = next(filter(None, proto.output))
        n = Node(
            proto.op_type, label, self._opset, attributes, inputs, proto.output, self._parameters
        )
        if (arrays := fold(proto, n)) is not None:
            for name, array in zip(filter(None, proto.output), arrays, strict=True):
                self._add_constant(name, array)
            return
        if n.op not in CONVERTERS:
            raise UnsupportedError(f"Operator {n.op} not implemented.")
        types = self._infer(proto, n.given)
        made = CONVERTERS[n.op](n)
        if unread := sorted(attributes.keys() - n.read - {"consumed_inputs"}):
            raise UnsupportedError(f"attribute {', '.join(unread)} is not supported")
        if proto.name and not isinstance(made, list) and not any(t.holds(made) for t in n.given):
            made._set_attr(name=proto.name)  # So that `get_internals` finds the layer.
        symbols = made if isinstance(made, list) else [made]
        for position, name in enumerate(proto.output):
            if name not in self._needed:
                continue
            if position >= len(symbols):
                raise UnsupportedError(f"its output {name!r} is not supported")
            kind = types.get(name)
            dtype = self._dtype(kind) if kind and kind.tensor_type.elem_type else n[0].dtype
            shape = n.shape if n.shape is not None else kind and self._inferred_shape(kind)
            if shape and 0 in shape:
                raise UnsupportedError("MXNet's tensors cannot be empty")
            symbol = symbols[position]
            symbol = sym.cast(symbol, dtype=stored(dtype)) if n.op in _RETYPED else symbol
            self._add_symbol(name, symbol, dtype, shape)
            self._tensors[name].origin = n

    def _check_shapes(self, symbol: Any, outputs: list[Tensor]) -> None:
        """With fixed input shapes, MXNet must accept the graph and infer the shapes ONNX does."""
        used = set(symbol.list_inputs())
        shapes = {i.name: self._tensors[i.name].known_shape for i in self._inputs if i.name in used}
        if any(s is None or not all(isinstance(size, int) for size in s) for s in shapes.values()):
            return
        try:
            found = symbol.infer_shape_partial(**{k: v or (1,) for k, v in shapes.items()})[1]
        except MXNetError as error:
            raise UnsupportedError(f"MXNet cannot run this ONNX model: {error}") from None
        for tensor, shape in zip(outputs, found, strict=True):
            wanted = tensor.known_shape
            if wanted and all(isinstance(size, int) for size in wanted) and wanted != shape:
                raise UnsupportedError(
                    f"MXNet would give {tensor.name!r} shape {shape}, not {wanted}"
                )


def imported(model: Any) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The symbol, its arguments and its auxiliary states."""
    if not model.opset_import:
        raise ValueError("The file is not an ONNX model: it names no opset")
    # Other domains' versions say nothing about ONNX's own operators.
    opset = next((int(e.version) for e in model.opset_import if e.domain in _STANDARD), None)
    return _Importer(model.graph, opset or require_onnx().defs.onnx_opset_version()).run()
