"""An ONNX graph under construction, with arithmetic on its tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Holds every operator that the converters need, and every runtime since 2021 loads it.
OPSET = 13
IR_VERSION = 7
END = 2**63 - 1

_PREDICATES = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN"}
_GIVE_INDICES = {"Shape", "Size", "ArgMax", "ArgMin", "NonMaxSuppression"}


@dataclass(eq=False)
class Value:
    """A tensor. Those that MXNet's own nodes produce know their shape for the example inputs."""

    graph: Builder
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None = None
    array: NDArray[Any] | None = None
    named: bool = False

    @property
    def example(self) -> tuple[int, ...]:
        assert self.shape is not None
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.example)

    def __add__(self, other: Operand) -> Value:
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.graph.op("Sub", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Operand) -> Value:
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self.graph.op("Div", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.graph.op("Div", other, self)

    __radd__ = __add__
    __rmul__ = __mul__
    __floordiv__ = __truediv__  # Only used on sizes, where Div rounds down.
    __rfloordiv__ = __rtruediv__


# A number takes the type of the tensor beside it; a list is a vector of int64.
Operand: TypeAlias = "Value | float | Sequence[int | Value] | None"
# A length: known now, or a vector of one int64 that is computed when the model runs.
Size: TypeAlias = int | Value


@dataclass
class Step:
    """An ONNX node whose tensors may still be renamed."""

    kind: str
    inputs: list[Value | None]
    outputs: list[Value]
    attributes: dict[str, Any]


def element_type(dtype: DTypeLike) -> int:
    from onnx import helper

    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def computable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """This opset has little arithmetic on booleans and bytes."""
    return np.dtype(np.int32) if dtype.itemsize == 1 else dtype


class Builder:
    """Collects nodes and constants. In a `dynamic` graph no example size becomes a constant."""

    def __init__(self, dynamic: bool) -> None:
        self.dynamic = dynamic
        self.scope = ""
        self.steps: list[Any] = []  # Step, or NodeProto from a user's converter.
        self.constants: list[Value] = []
        self._count = 0

    def _value(self, dtype: DTypeLike) -> Value:
        self._count += 1
        return Value(self, f"{self.scope}/{self._count}", np.dtype(dtype))

    def const(self, data: Any, dtype: DTypeLike | None = None) -> Value:
        with np.errstate(over="ignore"):
            array = np.asarray(data) if dtype is None else np.asarray(data).astype(dtype)
        value = self._value(array.dtype)
        value.shape, value.array = array.shape, array
        self.constants.append(value)
        return value

    def sizes(self, items: Sequence[Size]) -> Value:
        if not any(isinstance(item, Value) for item in items):
            return self.const(items, np.int64)
        return self.concat([i if isinstance(i, Value) else self.sizes([i]) for i in items], 0)

    def multi(self, kind: str, count: int, *operands: Operand, **attributes: Any) -> list[Value]:
        """Add a node with `count` outputs."""
        data = operands[1:] if kind == "Where" else operands
        dtype = next((x.dtype for x in data if isinstance(x, Value)), np.dtype(np.int64))
        inputs: list[Value | None] = []
        for operand in operands:
            if operand is None or isinstance(operand, Value):
                inputs.append(operand)
            elif isinstance(operand, Sequence):
                inputs.append(self.sizes(operand))
            else:
                inputs.append(self.const(operand, dtype))
        result = bool if kind in _PREDICATES else np.int64 if kind in _GIVE_INDICES else dtype
        outputs = [self._value(result) for _ in range(count)]
        self.steps.append(Step(kind, inputs, outputs, attributes))
        return outputs

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        return self.multi(kind, 1, *operands, **attributes)[0]

    def typed(self, dtype: DTypeLike, kind: str, /, *inputs: Operand, **attributes: Any) -> Value:
        """Add a node whose result's type is not its input's."""
        result = self.op(kind, *inputs, **attributes)
        result.dtype = np.dtype(dtype)
        return result

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        if x.dtype == dtype:
            return x
        result = self.typed(dtype, "Cast", x, to=element_type(dtype))
        result.shape = x.shape
        return result

    def size(self, x: Value, axis: int) -> Size:
        if x.shape is not None and (not self.dynamic or x.array is not None):
            return x.shape[axis]
        return self.op("Gather", self.op("Shape", x), [axis])

    def shape(self, x: Value) -> list[Size]:
        return [self.size(x, axis) for axis in range(x.rank)]

    def number(self, size: Size, dtype: DTypeLike = np.int64) -> Value:
        """A size as a scalar tensor."""
        if isinstance(size, Value):
            return self.cast(self.op("Squeeze", size, [0]), dtype)
        return self.const(size, dtype)

    def positions(self, size: Size, trailing: int = 0) -> Value:
        """0, 1, ... size - 1, followed by `trailing` axes of length 1."""
        steps = self.op("Range", 0, self.number(size), 1)
        return self.reshape(steps, [-1] + [1] * trailing) if trailing else steps

    def full(self, shape: Value | Sequence[Size], fill: float, dtype: DTypeLike) -> Value:
        from onnx import numpy_helper

        value = numpy_helper.from_array(np.array([fill]).astype(dtype))
        return self.typed(dtype, "ConstantOfShape", shape, value=value)

    def top(self, x: Value, count: Size, axis: int, largest: bool) -> tuple[Value, Value]:
        values, indices = self.multi("TopK", 2, x, [count], axis=axis, largest=int(largest))
        indices.dtype = np.dtype(np.int64)
        return values, indices

    def transpose(self, x: Value, order: Iterable[int]) -> Value:
        order = list(order)
        return x if order == sorted(order) else self.op("Transpose", x, perm=order)

    def unsqueeze(self, x: Value, axes: Iterable[int]) -> Value:
        axes = list(axes)
        return self.op("Unsqueeze", x, axes) if axes else x

    def swap(self, x: Value, first: int, second: int) -> Value:
        order = list(range(x.rank))
        order[first], order[second] = order[second], order[first]
        return self.transpose(x, order)

    # These three fold constants, so that recurrent layers get plain weights.

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        known = [size for size in shape if isinstance(size, int) and size]
        if x.array is not None and len(known) == len(shape):
            return self.const(x.array.reshape(known))
        return self.op("Reshape", x, shape)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        arrays = [part.array for part in parts if part.array is not None]
        if len(arrays) == len(parts):
            return self.const(np.concatenate(arrays, axis))
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=axis)

    def slice(self, x: Value, axis: int, start: Size, stop: Size) -> Value:
        if x.array is not None and axis == 0 and isinstance(start, int) and isinstance(stop, int):
            return self.const(x.array[start:stop])
        return self.op("Slice", x, [start], [stop], [axis])

    def finish(self, outputs: Iterable[str]) -> tuple[list[Any], dict[str, NDArray[Any]]]:
        """The NodeProtos and the constants that `outputs` depend on."""
        from onnx import helper

        needed, nodes = set(outputs), []
        for node in reversed(self.steps):
            if isinstance(node, Step):
                names = [value.name for value in node.outputs]
                inputs = [value.name if value else "" for value in node.inputs]
                node = helper.make_node(node.kind, inputs, names, names[0], **node.attributes)
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        used = {c.name: c.array for c in self.constants if c.name in needed and c.array is not None}
        return nodes[::-1], used
