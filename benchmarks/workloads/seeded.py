"""Inputs and weights that are the same in every contender. NumPy makes them, as all have it."""

import io
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from math import prod

import numpy as np

from benchmarks.cases import ELEMENTS, Array


def normal(shape: Sequence[int], seed: int = 0) -> Array:
    """Large arrays repeat themselves, which is quicker than drawing every value."""
    count = min(prod(shape), ELEMENTS)
    return np.resize(np.random.default_rng(seed).standard_normal(count, np.float32), shape)


def indices(shape: Sequence[int], limit: int) -> Array:
    return np.random.default_rng(0).integers(limit, size=shape)


def weights(shapes: Iterable[Sequence[int]]) -> Iterator[Array]:
    """One stream, so that a stacked matrix gets the values that its parts would."""
    rng = np.random.default_rng(0)
    for shape in shapes:
        yield rng.normal(0, prod(shape[1:]) ** -0.5, shape).astype(np.float32)


def photos() -> list[bytes]:
    """Smooth JPEGs of a usual size."""
    pillow, files = import_module("PIL.Image"), []
    for small in np.random.default_rng(0).integers(256, size=(32, 24, 32, 3), dtype="uint8"):
        pillow.fromarray(small).resize((500, 375)).save(file := io.BytesIO(), "JPEG")
        files.append(file.getvalue())
    return files
