"""Checks around the engine's loading of arrays, which trusts a file and does not name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .errors import DataError, MXNetError, reason


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except MXNetError as error:
        problem = reason(error)
        if "Invalid NDArray file format" in problem:
            problem = (
                "it is cut short or damaged, or is no file of arrays (Invalid NDArray file format)"
            )
        raise DataError(f"cannot load {path}: {problem}") from None


def checked(array: Any, path: str) -> Any:
    """Operators write wherever a sparse array's indices say."""
    if array.stype == "default" or not (stored := array._aux_types and array.indices.size):
        return array
    is_csr = array.stype == "csr"
    indices = array.indices.asnumpy()
    is_sound = indices.min() >= 0 and indices.max() < array.shape[is_csr]
    if is_csr and is_sound:
        starts = array.indptr.asnumpy()
        is_sound = len(starts) == array.shape[0] + 1
        is_sound &= bool((np.diff(starts, prepend=0, append=stored) >= 0).all())
    if not is_sound:
        raise DataError(f"cannot load {path}: a saved sparse array has damaged indices")
    return array
