"""The profiler can run again after a dump, and each finished file is whole JSON."""

import re
import time
from collections.abc import Callable
from typing import Any

from .._io import atomic
from ..base import MXNetError

_HEAD, _TAIL = '{\n    "traceEvents": [\n', '\n    ],\n    "displayTimeUnit": "ms"\n}\n'
_FRAME = re.compile(r'\{\s*"traceEvents": \[|\],\s*"displayTimeUnit": "ms"\s*\}')


class _Trace:
    path, period, is_first = "profile.json", 1.0, True


def configure(apply: Callable[[], None], options: dict[str, Any]) -> None:
    """The engine refuses a new timer until its last one has woken up and ended."""
    deadline = time.monotonic() + _Trace.period + 1
    while True:
        try:
            apply()
            break
        except MXNetError as error:
            if "auto_remove_" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    if options.get("profile_process", "worker") == "worker":
        _Trace.path = str(options.get("filename", "profile.json"))
        _Trace.period = float(options.get("dump_period", 1))


def finish() -> None:
    """The engine frames only its first trace rightly."""
    is_first, _Trace.is_first = _Trace.is_first, False
    try:
        with open(_Trace.path, encoding="utf-8", errors="surrogateescape") as file:
            if is_first and re.match(r'\{\s*"traceEvents": \[\s*\{', file.read(100)):
                return
            file.seek(0)
            parts = [part.strip().strip(",") for part in _FRAME.split(file.read())]
    except FileNotFoundError:
        return  # the engine could not write it either
    with atomic.writing(_Trace.path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(_HEAD + ",\n".join(filter(None, parts)) + _TAIL)
