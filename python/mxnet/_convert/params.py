"""MXNet's own format, through the engine."""

from pathlib import Path
from typing import Any

import numpy as np
from mxnet._io import mxnet2
from mxnet.context import cpu
from mxnet.ndarray import empty, load, save
from mxnet.util import np_array, np_shape
from numpy.typing import NDArray

from .weights import BFLOAT16, Weights

TYPE_NAMES = ("float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool")
# Each array starts with one of several marks. The first comes after the list's three counts.
_FIRST_ARRAY, _NP_MODE_MARK = 24, b"\xca\xfa\x93\xf9"


def to_engine(array: NDArray[Any]) -> Any:
    result = empty(array.shape, cpu(), array.dtype)
    if array.size:
        # Assignment would take a scalar through a Python float.
        result.reshape(-1)._sync_copyfrom(array.reshape(-1))
    return result


def read(path: Path) -> Weights:
    with path.open("rb") as file:
        is_marked = file.read(_FIRST_ARRAY + 4)[_FIRST_ARRAY:] == _NP_MODE_MARK
    weights = Weights({}, np_mode=is_marked or mxnet2.is_archive(str(path)))
    with np_array(False), np_shape(weights.np_mode):
        loaded = load(str(path))
        if isinstance(loaded, list):
            loaded = {f"arr_{index}": array for index, array in enumerate(loaded)}
            if loaded:
                weights.notes.append("The arrays had no names, so they are arr_0, arr_1 and so on.")
        weights.arrays = {name: array.asnumpy() for name, array in loaded.items()}
        if sparse := [name for name, array in loaded.items() if array.stype != "default"]:
            weights.notes.append(f"These sparse arrays are now dense: {', '.join(sparse)}.")
    return weights


def write(weights: Weights, path: str) -> None:
    weights.require_types([BFLOAT16, *(np.dtype(name) for name in TYPE_NAMES)], "MXNet")
    weights.drop_metadata("A .params file")
    odd = [name for name, array in weights.arrays.items() if array.ndim == 0 or array.size == 0]
    if odd and not weights.np_mode:
        weights.notes.append(f"{odd[0]} is a scalar or empty, so load the file under npx.set_np().")
    with np_array(False), np_shape(weights.np_mode or bool(odd)):
        save(path, {name: to_engine(array) for name, array in weights.arrays.items()})
