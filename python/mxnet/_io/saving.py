"""Save arrays and symbols completely or not at all.

The engine ignores a failure to write its last buffer, and overwrites the target as it goes.
"""

import ctypes
import errno
import os
from collections.abc import Collection
from typing import Any

import numpy as np
from mxnet.base import _LIB, c_str, check_call

from . import atomic, locations
from .errors import FileError, MXNetError, about_file

# A magic number, a reserved word, and the counts of arrays and of names.
_FILE_OVERHEAD = 32
# A magic number, the storage type, the number of axes, the context and the element type.
_DENSE_OVERHEAD = 24


def arrays(target: str | os.PathLike[str], data: Any, handles: Any, keys: Any) -> None:
    """Save a list or dict of arrays, whose `handles` and `keys` are given as C arrays."""
    uri = os.fspath(target)
    values = list(data.values() if isinstance(data, dict) else data)

    def write(path: str) -> None:
        check_call(_LIB.MXNDArraySave(c_str(path), len(values), handles, keys))

    if not locations.is_local(uri):
        return write(uri)
    # An error in computing an array is not one of writing it.
    for array in values:
        array.wait_to_read()
    expected = _file_size(values, keys or ())
    with about_file(uri), atomic.replacing(locations.local_path(uri)) as draft:
        try:
            write(draft)
        except MXNetError as error:
            if "Write incomplete" not in str(error):
                raise
        if (written := os.path.getsize(draft)) < expected:
            _raise_why_it_cannot_grow(draft)
            raise FileError(errno.EIO, f"Only {written} of {expected} bytes were written", uri)


def symbol(handle: Any, uri: str) -> None:
    if not locations.is_local(uri):
        check_call(_LIB.MXSymbolSaveToFile(handle, c_str(uri)))
        return
    text = ctypes.c_char_p()
    check_call(_LIB.MXSymbolSaveToJSON(handle, ctypes.byref(text)))
    with about_file(uri), atomic.writing(locations.local_path(uri), "wb") as file:
        file.write(text.value)


def _file_size(values: list[Any], names: Collection[bytes]) -> int:
    return _FILE_OVERHEAD + sum(map(_saved_size, values)) + sum(8 + len(name) for name in names)


def _saved_size(array: Any) -> int:
    shape = array.shape
    if array.stype == "default" and shape and min(shape) > 0:
        return int(_DENSE_OVERHEAD + 8 * len(shape) + array.size * np.dtype(array.dtype).itemsize)
    # This makes a copy, which is too much for the dense arrays that fill a checkpoint.
    size, contents = ctypes.c_size_t(), ctypes.POINTER(ctypes.c_char)()
    check_call(_LIB.MXNDArraySaveRawBytes(array.handle, ctypes.byref(size), ctypes.byref(contents)))
    return size.value


def _raise_why_it_cannot_grow(path: str) -> None:
    """The engine keeps the system's reason to itself, so ask again."""
    with open(path, "ab") as file:
        file.write(bytes(1 << 16))
