"""The safetensors format: a length, a JSON header, and the arrays' bytes.

Its own package cannot exchange bfloat16 with plain NumPy, and forgets the order of the arrays.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from . import ConversionError
from .weights import BFLOAT16, Weights

_TYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BF16": BFLOAT16,
    "C64": np.dtype("complex64"),
    **{f"F{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_CODES = {dtype: code for code, dtype in _TYPES.items()}
_METADATA = "__metadata__"


def read(path: Path) -> Weights:
    content = memoryview(path.read_bytes())
    header_end = 8 + int.from_bytes(content[:8], "little")
    if header_end > len(content):
        raise ValueError("it has no whole safetensors header")
    header, data = json.loads(bytes(content[8:header_end])), content[header_end:]
    weights = Weights({})
    weights.take_metadata(header.pop(_METADATA, None) or {})
    for name, entry in header.items():
        if entry["dtype"] not in _TYPES:
            raise ConversionError(f"{name} has the type {entry['dtype']}, which NumPy lacks")
        dtype, shape, (start, end) = _TYPES[entry["dtype"]], entry["shape"], entry["data_offsets"]
        if not 0 <= start <= end <= len(data) or end - start != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"the data of {name} is cut short, or does not fit its shape")
        weights.arrays[name] = np.frombuffer(data[start:end], dtype).reshape(shape)
    return weights


def write(weights: Weights, path: str) -> None:
    weights.require_types(_CODES, "safetensors")
    if _METADATA in weights.arrays:
        raise ConversionError(f"safetensors reserves the name {_METADATA}")
    header: dict[str, Any] = {_METADATA: metadata} if (metadata := weights.all_metadata()) else {}
    for name, array in weights.arrays.items():
        header[name] = {"dtype": _CODES[array.dtype], "shape": array.shape}
    # The widest types go first, which aligns every array for readers that map the file.
    stored = sorted(weights.arrays.items(), key=lambda item: -item[1].itemsize)
    offset = 0
    for name, array in stored:
        header[name]["data_offsets"] = [offset, offset + array.nbytes]
        offset += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with open(path, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, array in stored:
            file.write(array.tobytes())
