"""Lengths that are only known when the model runs.

ONNX models compute with shapes, but MXNet's operators take them only as attributes or from other
tensors. So each such length is followed through the graph, together with a ruler: a vector of
that length, to be handed to `reshape_like` and its kin.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import UnsupportedError
from .engine import sym

FIX_SHAPES = "give the model's inputs fixed shapes"


@dataclass(frozen=True, eq=False)
class Axis:
    """One unknown length, and a vector of that many zeros."""

    name: str
    ruler: Any


@dataclass(frozen=True)
class Unknown:
    """A product of unknown lengths and a positive factor."""

    axes: tuple[Axis, ...]
    factor: int = 1

    @property
    def name(self) -> str:
        return "*".join([str(self.factor), *(axis.name for axis in self.axes)])

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, Unknown):
            axes = sorted(self.axes + other.axes, key=lambda axis: axis.name)
            return Unknown(tuple(axes), self.factor * other.factor)
        if other < 0:
            raise UnsupportedError(f"a dynamic size is negated: {FIX_SHAPES}")
        return Unknown(self.axes, self.factor * int(other)) if other else 0

    def __add__(self, other: Size) -> Size:
        if other == 0:
            return self
        if isinstance(other, int) and other < 0:
            shorter = sym.slice_axis(ruler(self), axis=0, begin=0, end=other)
            return Unknown((Axis(f"({self.name}{other})", shorter),))
        longer = sym.concat(ruler(self), ruler(other), dim=0)
        return Unknown((Axis(f"({self.name}+{getattr(other, 'name', other)})", longer),))

    __rmul__ = __mul__
    __radd__ = __add__


Size: TypeAlias = int | Unknown


def measured(name: str, symbol: Any, axis: int, rank: int) -> Unknown:
    """The length of one axis of a tensor."""
    line = sym.slice(symbol, begin=[0] * rank, end=[None if a == axis else 1 for a in range(rank)])
    zeros = sym.zeros_like(sym.cast(sym.reshape(line, shape=[-1]), dtype="float32"))
    return Unknown((Axis(name, zeros),))


def product(sizes: Sequence[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def quotient(top: Size, bottom: Size) -> Size | None:
    """The exact quotient, or None if there is none for some lengths."""
    top, bottom = (s if isinstance(s, Unknown) else Unknown((), s) for s in (top, bottom))
    axes = list(top.axes)
    for axis in bottom.axes:
        if axis not in axes:
            return None
        axes.remove(axis)
    if not bottom.factor or top.factor % bottom.factor:
        return None
    factor = top.factor // bottom.factor
    return Unknown(tuple(axes), factor) if axes else factor


def floor_divide(top: Size, bottom: Size) -> Size:
    if isinstance(top, int) and isinstance(bottom, int):
        return math.trunc(top / bottom)
    if (exact := quotient(top, bottom)) is not None:
        return exact
    if isinstance(top, int) or isinstance(bottom, Unknown) or bottom < 1:
        raise UnsupportedError(f"it divides by a dynamic size: {FIX_SHAPES}")
    thinned = sym.slice(ruler(top), begin=[bottom - 1], end=[None], step=[bottom])
    return Unknown((Axis(f"({top.name}/{bottom})", thinned),))


def difference(whole: Size, part: Size) -> Unknown:
    """No operator subtracts lengths, but this one infers an input's length from its output's."""
    rest = sym.zeros(shape=[0])
    joined = sym._internal._rnn_param_concat(ruler(part), rest, dim=0) + ruler(whole)
    name = "-".join(str(getattr(size, "name", size)) for size in (whole, part))
    return Unknown((Axis(f"({name})", sym.slice_like(joined, rest)),))


def ruler(size: Size) -> Any:
    if not isinstance(size, Unknown):
        return sym.zeros(shape=[size])
    factors = [axis.ruler for axis in size.axes] + [ruler(size.factor)] * (size.factor > 1)
    return functools.reduce(lambda a, b: sym.reshape(_outer([a, b]), shape=[-1]), factors)


def _outer(rulers: Sequence[Any]) -> Any:
    rank = len(rulers)
    placed = [
        sym.reshape(line, shape=[-1 if a == axis else 1 for a in range(rank)])
        for axis, line in enumerate(rulers)
    ]
    return functools.reduce(sym.broadcast_add, placed)


def zeros(shape: Sequence[Size]) -> Any:
    """A float32 tensor of this shape."""
    return _outer([ruler(size) for size in shape or [1]])
