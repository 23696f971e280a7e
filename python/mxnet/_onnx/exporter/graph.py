"""Runs the converters over a symbol, and checks the ONNX graph that they make."""

import functools
import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import UnsupportedError
from .builder import IR_VERSION, OPSET, Builder, Size, Value, element_type
from .registry import CONVERTERS, Node
from .symbol import TypedSymbol

UserConverters = Mapping[str, Callable[..., Any]]
# Anything larger is a weight, whose values the check of shapes does not need.
_LARGEST_SHAPE_DATA = 256


class Exporter:
    def __init__(
        self,
        symbol: TypedSymbol,
        weights: Mapping[str, NDArray[Any]],
        dynamic: bool,
        user_converters: UserConverters,
    ) -> None:
        self._symbol, self._weights, self._user_converters = symbol, weights, user_converters
        self._builder = Builder(dynamic)
        self._results: list[list[Value]] = []
        self._variables: dict[str, Value] = {}
        self._taken = {node["name"] for node in symbol.nodes if node["op"] == "null"}
        self._user_tensors: list[Any] = []
        self._size_source = functools.cache(symbol.size_source)

    def model(self, verbose: bool) -> Any:
        """The checked ModelProto."""
        known = {"null", *CONVERTERS, *self._user_converters}
        if missing := sorted({node["op"] for node in self._symbol.nodes} - known):
            raise UnsupportedError(
                f"No conversion function registered for op type {', '.join(missing)} yet."
            )
        for index, node in enumerate(self._symbol.nodes):
            if node["op"] == "null" and node["name"] not in self._variables:
                self._variables[node["name"]] = self._variable(index, node["name"])
        for index, node in enumerate(self._symbol.nodes):
            if verbose:
                logging.info(
                    "Converting idx: %d, op: %s, name: %s", index, node["op"], node["name"]
                )
            try:
                self._results.append(self._convert(index, node))
            except UnsupportedError as error:
                raise UnsupportedError(
                    f"Cannot export {node['op']} node {node['name']!r}: {error}"
                ) from None
        outputs: list[Value] = []
        for node_index, output in self._symbol.heads:
            value = self._results[node_index][output]
            outputs.append(self._copy(value, value.name) if value in outputs else value)
        return self._assemble(outputs)

    def _variable(self, index: int, name: str) -> Value:
        shape, dtype = self._symbol.shapes[index][0], self._symbol.dtypes[index][0]
        value = Value(self._builder, name, dtype, shape, self._weights.get(name), named=True)
        self._builder.constants.append(value)
        return value

    def _unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _copy(self, value: Value, name: str) -> Value:
        copy = self._builder.op("Identity", value)
        copy.name, copy.shape, copy.named = self._unique(name), value.shape, True
        return copy

    def _inferred_size(self, index: int, axis: int) -> Size:
        written = Node("", self._symbol.nodes[index].get("attrs", {}), [], [], [], int)
        sizes = written.integers("shape")
        source = None if sizes and sizes[axis] > 0 else self._size_source(index, axis)
        if source is None:
            return int(self._symbol.shapes[index][0][axis])
        name, input_axis, factor = source
        return self._builder.size(self._variables[name], input_axis) * factor

    def _convert(self, index: int, node: dict[str, Any]) -> list[Value]:
        op, name = node["op"], node["name"]
        if op == "null":
            return [self._variables[name]]
        shapes, dtypes = self._symbol.shapes[index], self._symbol.dtypes[index]
        # A split of a known tensor may well have an empty part.
        least = 0 if "split" in op else 1
        if any(shape is None or min(shape, default=1) < least for shape in shapes):
            raise UnsupportedError(
                "it is empty, or MXNet cannot infer its shape from in_shapes and params"
            )
        self._builder.scope = name
        if op in self._user_converters:
            return self._convert_by_user(index, node)
        inputs = [self._results[source][output] for source, output, *_ in node["inputs"]]
        inferred = functools.partial(self._inferred_size, index)
        call = Node(op, node.get("attrs", {}), inputs, shapes, dtypes, inferred)
        made = CONVERTERS[op](self._builder, call)
        results = []
        for position, value in enumerate(made if isinstance(made, list) else [made]):
            value = self._builder.cast(value, dtypes[position])
            plain = len(shapes) == 1 or (op == "RNN" and position == 0)
            wanted = name if plain else f"{name}{position}"
            if value.named:
                value = self._copy(value, wanted)
            else:
                value.name, value.named = self._unique(wanted), True
            value.shape = shapes[position]
            results.append(value)
        return results

    def _convert_by_user(self, index: int, node: dict[str, Any]) -> list[Value]:
        """Call a converter that was registered with the wheel's `MXNetGraph.register`."""
        import onnx

        name = self._unique(node["name"])
        made = self._user_converters[node["op"]](
            {**node, "name": name},
            is_input=False,
            mx_graph=self._symbol.nodes,
            weights=self._weights,
            initializer=self._user_tensors,
            outputs_lookup=self._results,
            idx=index,
            opset_version=OPSET,
        )
        nodes = made if isinstance(made, list) else made[0]
        nodes = [proto for proto in nodes if isinstance(proto, onnx.NodeProto)]
        self._builder.steps += nodes
        written = {output for proto in nodes for output in proto.output}
        shapes, dtypes = self._symbol.shapes[index], self._symbol.dtypes[index]
        names = [n for n in (name, *(f"{name}{i}" for i in range(len(shapes)))) if n in written]
        return [
            Value(self._builder, output, np.dtype(dtype), shape, named=True)
            for output, dtype, shape in zip(names or nodes[-1].output, dtypes, shapes, strict=False)
        ]

    def _assemble(self, outputs: list[Value]) -> Any:
        import onnx
        from onnx import helper, numpy_helper

        def info(name: str, dtype: Any, shape: Any) -> Any:
            return helper.make_tensor_value_info(name, element_type(dtype), shape)

        def described(value: Value) -> Any:
            shape = [None] * value.rank if self._builder.dynamic else value.shape
            return info(value.name, value.dtype, shape)

        nodes, constants = self._builder.finish(value.name for value in outputs)
        weights = {k: v for k, v in constants.items() if v.size > _LARGEST_SHAPE_DATA}
        inputs = [
            info(
                name,
                self._variables[name].dtype,
                [s if isinstance(s, str | None) else int(s) for s in shape],
            )
            for name, shape in self._symbol.declared.items()
        ]
        small = [numpy_helper.from_array(v, k) for k, v in constants.items() if k not in weights]
        graph = helper.make_graph(
            nodes,
            "mxnet_converted_model",
            inputs + [info(name, array.dtype, array.shape) for name, array in weights.items()],
            [described(value) for value in outputs],
            small + self._user_tensors,
        )
        domains = sorted({node.domain for node in nodes} - {""})
        opsets = [helper.make_opsetid("", OPSET), *(helper.make_opsetid(d, 1) for d in domains)]
        model = helper.make_model(
            graph, producer_name="mxnet", ir_version=IR_VERSION, opset_imports=opsets
        )
        # ONNX must infer, for every tensor, the shape and type that MXNet does.
        computed = {name for node in nodes for name in node.output} - {v.name for v in outputs}
        model.graph.value_info.extend(
            described(value) for row in self._results for value in row if value.name in computed
        )
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise UnsupportedError(f"The model has no valid ONNX form: {error}") from None
        del model.graph.value_info[:]
        del model.graph.input[len(inputs) :]
        for name, array in weights.items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model
