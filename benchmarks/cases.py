"""What is measured: seeded inputs, the right answer, and the work that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ELEMENTS = 2**20


@dataclass(frozen=True)
class Case:
    operator: str
    n: int
    dtype: str = "float32"
    members: int = 0  # 0 means as many as make about ELEMENTS elements.

    @property
    def batch(self) -> int:
        return self.members or max(1, ELEMENTS // self.n**2)

    def inputs(self) -> list[Array]:
        rng = np.random.default_rng(self.n)
        makers = _INPUTS[self.operator]
        return [np.ascontiguousarray(make(rng, self.batch, self.n), self.dtype) for make in makers]

    def expected(self, inputs: list[Array]) -> Array | None:
        """The answer in float64, or None if the first contender's stands in for it."""
        answer = _ANSWERS.get(self.operator)
        return answer(*(x.astype(np.float64) for x in inputs)) if answer else None

    @property
    def flops(self) -> float:
        per_cube = {"gemm2": 2, "trsm": 1, "potrf": 1 / 3, "inverse": 2}[self.operator]
        return per_cube * self.n**3 * self.batch

    @property
    def bytes_moved(self) -> int:
        """Every input read once and the output written once."""
        arrays = len(_INPUTS[self.operator]) + 1
        return arrays * self.batch * self.n**2 * np.dtype(self.dtype).itemsize


def _dense(rng: np.random.Generator, batch: int, n: int) -> Array:
    return rng.uniform(-(n**-0.5), n**-0.5, (batch, n, n))


def _column(rng: np.random.Generator, batch: int, n: int) -> Array:
    return rng.uniform(-1, 1, (batch, n, 1))


def _lower(rng: np.random.Generator, batch: int, n: int) -> Array:
    return np.asarray(np.tril(_dense(rng, batch, n)) + 2 * np.eye(n))


def _positive(rng: np.random.Generator, batch: int, n: int) -> Array:
    a = _dense(rng, batch, n)
    return np.asarray(a + _t(a) + 4 * np.eye(n))


def _general(rng: np.random.Generator, batch: int, n: int) -> Array:
    """Well-conditioned, with each member's rows shuffled so that LU really has to pivot."""
    order = rng.random((batch, n, 1)).argsort(axis=1)
    return np.take_along_axis(_dense(rng, batch, n) + 2 * np.eye(n), order, axis=1)


def _images(rng: np.random.Generator, batch: int, n: int) -> Array:
    return rng.random((batch, 3, n, n))


def _t(a: Array) -> Array:
    return a.swapaxes(-1, -2)


def _likelihood_gradient(x: Array, y: Array) -> Array:
    """Of |inv(L) y|^2 / 2 + sum(log(diag(L))) with respect to x, where L L' = x x' + I."""
    precision = np.linalg.inv(x @ _t(x) + np.eye(x.shape[-1]))
    weights = precision @ y
    return np.asarray((precision - weights @ _t(weights)) @ x)


_INPUTS: dict[str, list[Callable[[np.random.Generator, int, int], Array]]] = {
    "gemm2": [_dense, _dense],
    "trsm": [_lower, _dense],
    "potrf": [_positive],
    "inverse": [_general],
    "gemm2, one column": [_dense, _column],
    "trsm, one column": [_lower, _column],
    "solve, one column": [_general, _column],
    "syrk": [_dense],
    "slogdet": [_general],
    "likelihood": [_dense, _column],
    "add": [_dense, _dense],
    "resnet18": [_images],
}

_ANSWERS: dict[str, Callable[..., Array]] = {
    "gemm2": np.matmul,
    "trsm": np.linalg.solve,
    "potrf": np.linalg.cholesky,
    "inverse": np.linalg.inv,
    "gemm2, one column": np.matmul,
    "trsm, one column": np.linalg.solve,
    "solve, one column": np.linalg.solve,
    "syrk": lambda a: a @ _t(a),
    "slogdet": lambda a: np.linalg.slogdet(a)[1],
    "likelihood": _likelihood_gradient,
    "add": np.add,
}
