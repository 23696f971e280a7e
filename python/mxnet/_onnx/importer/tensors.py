"""ONNX tensors as MXNet holds them: scalars have shape (1,), and booleans are float32."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import UnsupportedError
from .engine import sym
from .sizes import FIX_SHAPES, Size, Unknown, ruler

if TYPE_CHECKING:
    from .registry import Node

_STORED = {name: name for name in ("float16", "float32", "float64", "int8", "int32", "int64")}
_STORED |= {"uint8": "uint8", "bool": "float32"}


def stored(dtype: DTypeLike) -> str:
    name = np.dtype(dtype).name
    if name not in _STORED:
        raise UnsupportedError(f"MXNet has no type {name}")
    return _STORED[name]


class Parameters:
    """The constants that have become variables of the symbol."""

    def __init__(self, reserved: set[str]) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._reserved = reserved

    def variable(self, name: str, array: NDArray[Any]) -> Any:
        if not array.size:
            raise UnsupportedError(f"{name!r} is empty, and MXNet's tensors cannot be")
        while name in self.arrays or name in self._reserved:
            name += "_"
        array = self.arrays[name] = np.atleast_1d(array).astype(stored(array.dtype), copy=False)
        return sym.var(name, shape=array.shape, dtype=array.dtype.name)


@dataclass(eq=False)
class Tensor:
    """A symbol, or a constant. A constant of type object holds sizes, some of them Unknown."""

    parameters: Parameters
    name: str
    dtype: np.dtype[Any]
    known_shape: tuple[Size, ...] | None
    array: NDArray[Any] | None = None
    _symbol: Any = None
    origin: Node | None = None

    @property
    def shape(self) -> tuple[Size, ...]:
        if self.known_shape is None:
            raise UnsupportedError(f"the rank of {self.name!r} is unknown: {FIX_SHAPES}")
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def constant(self) -> bool:
        return self.array is not None and self.array.dtype != object

    @property
    def symbol(self) -> Any:
        if self._symbol is None:
            assert self.array is not None
            if self.constant:
                self._symbol = self.parameters.variable(self.name, self.array)
            else:
                joined = sym.concat(*map(self._number, self.array.flat), dim=0)
                self._symbol = sym.cast(
                    reshaped(joined, self.array.shape), dtype=stored(self.dtype)
                )
        return self._symbol

    def holds(self, symbol: Any) -> bool:
        return symbol is self._symbol

    def _number(self, size: Size) -> Any:
        if isinstance(size, Unknown):
            return sym.sum(sym.cast(ruler(size), dtype="int64") + 1)
        return self.parameters.variable(self.name, np.array(size, np.int64))

    def values(self) -> NDArray[Any]:
        if self.array is None or not self.constant:
            raise UnsupportedError(f"{self.name!r} must be a constant, but it is computed")
        return self.array

    def sizes(self) -> list[Size]:
        if self.array is None:
            raise UnsupportedError(f"the shape {self.name!r} depends on the inputs' values")
        return list(self.array.ravel().tolist())

    def size(self, axis: int) -> int:
        size = self.shape[axis]
        if isinstance(size, Unknown):
            raise UnsupportedError(f"axis {axis} of {self.name!r} is dynamic: {FIX_SHAPES}")
        return size


def reshaped(symbol: Any, codes: Sequence[int]) -> Any:
    return sym.reshape(symbol, shape=list(codes) or [1])
