"""Operator functions that have their signature at once, and their body at the first call."""

import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

_completions: list[Callable[[], FunctionType]] = []


def define(generate: Any, handle: object, operator: str, name: str) -> tuple[FunctionType, str]:
    """The function and its documentation. `generate`'s module must import this as `_deferred`."""

    def compiled(source: str) -> FunctionType:
        defined: dict[str, FunctionType] = {}
        exec(source, generate.__globals__, defined)
        return defined[name]

    outline, documentation = generate(handle, operator, name, signature_only=True)
    header = outline.lstrip().splitlines()[0]
    arguments = re.sub(r"=\w+", "", header[header.index("(") : -1])
    function = compiled(f"{header} return _deferred._completions[{len(_completions)}](){arguments}")

    def complete() -> FunctionType:
        # In place, so that every alias of the function gets it and later calls pay nothing.
        function.__code__ = compiled(generate(handle, operator, name)[0]).__code__
        return function

    _completions.append(complete)
    return function, documentation
