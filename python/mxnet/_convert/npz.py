"""NumPy's archives, member by member: `np.savez` would take some names for its own arguments."""

import json
import zipfile
from pathlib import Path

import numpy as np

from .weights import NP_MODE_KEY, Weights

_METADATA, _LONGEST_COMMENT = b"metadata=", 0xFFFF


def read(path: Path) -> Weights:
    with zipfile.ZipFile(path) as archive:
        weights = Weights({}, np_mode=archive.comment == NP_MODE_KEY.encode())
        if archive.comment.startswith(_METADATA):
            weights.take_metadata(json.loads(archive.comment.removeprefix(_METADATA)))
        for member in archive.namelist():
            with archive.open(member) as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
            native = np.asarray(array, array.dtype.newbyteorder("="), order="C")
            weights.arrays[member.removesuffix(".npy")] = native
    return weights


def write(weights: Weights, path: str) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        comment = _METADATA + json.dumps(weights.all_metadata()).encode()
        if len(comment) > _LONGEST_COMMENT:
            weights.drop_metadata("An .npz file")
        if weights.metadata:
            archive.comment = comment
        elif weights.np_mode:
            archive.comment = NP_MODE_KEY.encode()
        for name, array in weights.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
