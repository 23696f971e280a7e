"""Quick parsers for plain tables, where the engine's extension has them.

They return None for any text that is not plain, and never refuse it.
"""

import ctypes
import functools
from typing import Any

import numpy as np

from .._conda import engine
from .sparse_rows import SparseRows


@functools.cache
def _function(name: str, arguments: int) -> Any:
    """Every argument is a pointer or a size, and the result is a count of rows or -1."""
    library = engine.extension()
    if library is None or not hasattr(library, name):
        return None
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * arguments)((name, library))


def parse_csv(text: bytes, delimiter: str, columns: int, whole: bool) -> np.ndarray | None:
    """As int64 if `whole` and all are written as integers, and otherwise as float64."""
    for dtype in ["int64"] * whole + ["float64"]:
        if parse := _function(f"mxnet_parse_csv_{dtype}", 5):
            # A cell takes two bytes at least. Pages that stay unused cost nothing.
            values = np.empty(len(text) // 2 + 1, dtype)
            rows = parse(text, len(text), ord(delimiter), columns, values.ctypes.data)
            if rows >= 0:
                return values[: rows * columns].reshape(rows, columns)
    return None


def parse_libsvm(text: bytes) -> SparseRows | None:
    if not (parse := _function("mxnet_parse_libsvm", 6)):
        return None
    lines, entries = text.count(b"\n"), text.count(b":")
    labels, starts = np.empty(lines), np.empty(lines + 1, np.int64)
    indices, values = np.empty(entries, np.int64), np.empty(entries)
    outputs = (array.ctypes.data for array in (labels, starts, indices, values))
    rows = parse(text, len(text), *outputs)
    return SparseRows(labels[:rows], starts[: rows + 1], indices, values) if rows >= 0 else None
