"""What a converter sees of an MXNet node, and the table of converters."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import UnsupportedError
from ..table import Table
from .builder import Builder, Size, Value


@dataclass
class Node:
    """An operator call. Attributes come from a file: they are parsed, never evaluated."""

    op: str
    attrs: dict[str, str]
    inputs: list[Value]
    shapes: list[tuple[int, ...]]
    dtypes: list[np.dtype[Any]]
    # The run-time length of an output axis that MXNet infers from the node's consumers.
    inferred_size: Callable[[int], Size]

    @property
    def x(self) -> Value:
        return self.inputs[0]

    def given(self, key: str) -> bool:
        return self.attrs.get(key, "None") not in ("None", "_Null", "")

    def text(self, key: str, default: str = "") -> str:
        return self.attrs[key] if self.given(key) else default

    def flag(self, key: str, default: bool = False) -> bool:
        return self.text(key, str(default)).lower() in ("true", "1")

    def real(self, key: str, default: float = 0.0) -> float:
        return float(self.text(key, str(default)))

    def integer(self, key: str, default: int = 0) -> int:
        return self.integers(key, [default])[0]

    def optional_integers(self, key: str) -> list[int | None]:
        items = re.findall(r"[^\s,()\[\]]+", self.text(key))
        return [None if item == "None" else int(item.rstrip("L")) for item in items]

    def integers(self, key: str, default: Sequence[int] = ()) -> list[int]:
        return [item for item in self.optional_integers(key) if item is not None] or list(default)

    def axis(self, default: int, key: str = "axis") -> int:
        return self.integer(key, default) % max(self.x.rank, 1)

    def only(self, key: str, *allowed: str) -> None:
        """Refuse an attribute that is set to anything else."""
        if self.given(key) and self.attrs[key].lower() not in map(str.lower, allowed):
            raise UnsupportedError(f"{key}={self.attrs[key]} is not supported")


Converter = Callable[[Builder, Node], Value | list[Value]]
CONVERTERS = Table[Converter]()
converts = CONVERTERS.register


def twin(g: Builder, n: Node, op: str, inputs: list[Value], **attrs: Any) -> Value | list[Value]:
    """Convert the node as a call of another operator."""
    changed = n.attrs | {key: str(value) for key, value in attrs.items()}
    return CONVERTERS[op](g, replace(n, op=op, inputs=inputs, attrs=changed))
