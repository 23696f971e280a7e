"""Named arrays, as they pass between file formats."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import ConversionError

# NumPy has no such type, and this is how MXNet spells it.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
# Kept in the other formats, because only a program in the same mode can load a .params file.
NP_MODE_KEY = "mxnet.set_np"


@dataclass
class Weights:
    arrays: dict[str, NDArray[Any]]
    np_mode: bool = False
    metadata: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def all_metadata(self) -> dict[str, str]:
        return self.metadata | ({NP_MODE_KEY: "1"} if self.np_mode else {})

    def take_metadata(self, stored: Mapping[str, str]) -> None:
        self.metadata = dict(stored)
        self.np_mode = self.metadata.pop(NP_MODE_KEY, None) is not None

    def drop_metadata(self, holder: str) -> None:
        if self.metadata:
            self.notes.append(f"{holder} has no room for the metadata {', '.join(self.metadata)}.")
        self.metadata = {}

    def require_types(self, known: Iterable[np.dtype[Any]], holder: str) -> None:
        known = set(known)
        for name, array in self.arrays.items():
            if array.dtype not in known:
                raise ConversionError(f"{name} has the type {array.dtype}, which {holder} lacks")


def without_prefixes(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Drop the `arg:` and `aux:` that exported models and checkpoints put before each name."""
    renamed = {}
    for key, array in arrays.items():
        name = key[4:] if key.startswith(("arg:", "aux:")) else key
        if name in renamed:
            raise ConversionError(f"without their prefixes, two arrays are named {name}")
        renamed[name] = array
    return renamed
