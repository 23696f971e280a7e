"""Users' own converters."""

from collections.abc import Callable
from typing import Any, ClassVar

Converter = Callable[..., Any]


class MXNetGraph:
    registry_: ClassVar[dict[int, dict[str, Converter]]] = {}

    @classmethod
    def register(cls, op_name: str, opset_version: int = 12) -> Callable[[Converter], Converter]:
        """Decorate a function `(node, **kwargs)` that returns an operator's ONNX nodes."""

        def add(converter: Converter) -> Converter:
            cls.registry_.setdefault(opset_version, {})[op_name] = converter
            return converter

        return add

    @classmethod
    def converters(cls) -> dict[str, Converter]:
        """Each operator's converter for the newest opset."""
        return {op: f for _, by_op in sorted(cls.registry_.items()) for op, f in by_op.items()}
