"""What a converter sees of an ONNX node, and the table of converters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import UnsupportedError
from ..table import Table
from .engine import sym
from .sizes import Size
from .tensors import Parameters, Tensor, stored


@dataclass
class Node:
    """An operator call. An attribute that its converter never reads gets the node refused."""

    op: str
    name: str
    opset: int
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    outputs: list[str]
    parameters: Parameters
    read: set[str] = field(default_factory=set)
    # Set by converters that know the first output's shape better than ONNX's inference.
    shape: Sequence[Size] | None = None

    def optional(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def __getitem__(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise UnsupportedError(f"input {index} is missing")
        return tensor

    @property
    def given(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor is not None]

    @property
    def x(self) -> Any:
        return self[0].symbol

    def get(self, key: str, default: Any = None, index: int | None = None) -> Any:
        """An attribute, or the constant input `index` that replaced it in later opsets."""
        self.read.add(key)
        tensor = None if index is None else self.optional(index)
        return self.attributes.get(key, default) if tensor is None else tensor.values().tolist()

    def axis(self, default: int) -> int:
        axis: int = self.get("axis", default)
        return axis if axis >= 0 else axis + self[0].rank

    def only(self, key: str, *allowed: Any) -> None:
        """Refuse an attribute that is set to anything else."""
        if self.get(key) not in (None, *allowed):
            raise UnsupportedError(f"{key}={self.get(key)} is not supported")

    def ignore(self, *keys: str) -> None:
        self.read.update(keys)

    def constant(self, data: Any, dtype: DTypeLike | None = None) -> Any:
        """Data that training leaves alone, by default with the first input's type."""
        array = np.asarray(data, stored(dtype or self[0].dtype))
        return sym.BlockGrad(self.parameters.variable(f"{self.name}_constant", array))


# A converter returns one symbol, or a list with one for each output.
Converter = Callable[[Node], Any]
CONVERTERS = Table[Converter]()
converts = CONVERTERS.register


def _widened(tensor: Tensor | None) -> Tensor | None:
    if tensor is None or tensor.dtype != np.float16:
        return tensor
    symbol = sym.cast(tensor.symbol, dtype="float32")
    return replace(tensor, dtype=np.dtype(np.float32), _symbol=symbol)


def in_float32(converter: Converter) -> Converter:
    """For operators that MXNet's CPU lacks in float16, or that lose too much in it."""

    @functools.wraps(converter)
    def convert(n: Node) -> Any:
        if n[0].dtype != np.float16:
            return converter(n)
        n.inputs = [_widened(tensor) for tensor in n.inputs]
        made = converter(n)
        narrow = functools.partial(sym.cast, dtype="float16")
        return [*map(narrow, made)] if isinstance(made, list) else narrow(made)

    return convert
