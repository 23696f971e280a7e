"""The table from operator names to converters."""

from collections.abc import Callable
from typing import TypeVar

Converter = TypeVar("Converter")


class Table(dict[str, Converter]):
    def register(self, *operators: str) -> Callable[[Converter], Converter]:
        def add(converter: Converter) -> Converter:
            self.update(dict.fromkeys(operators, converter))
            return converter

        return add
