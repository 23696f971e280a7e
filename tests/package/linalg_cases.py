"""Every linear-algebra operator, with inputs that suit it and its float64 NumPy equivalent."""

import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

import mxnet as mx
import numpy as np
import pytest

EMULATED = os.environ.get("MXNET_TEST_EMULATED") == "1"
DTYPES = ("float32", "float64")


def transposed(a, condition=True):
    return np.swapaxes(a, -1, -2) if condition else a


def triangle(a, lower):
    return np.tril(a) if lower else np.triu(a)


def well_conditioned(rng, batch, n):
    return rng.uniform(-0.5, 0.5, (*batch, n, n)) / max(n, 1) ** 0.5 + np.eye(n)


def needs_pivoting(rng, batch, n):
    """Each member has its rows in an order of its own."""
    order = np.argsort(rng.random((*batch, n, 1)), axis=-2)
    return np.take_along_axis(well_conditioned(rng, batch, n), order, axis=-2)


def positive_definite(rng, batch, n):
    a = well_conditioned(rng, batch, n)
    return a @ transposed(a)


def distinct_eigenvalues(rng, batch, n):
    return positive_definite(rng, batch, n) + 3 * np.diag(np.arange(n))


@dataclass(frozen=True)
class Case:
    name: str  # under mx.nd and mx.sym; "np." starts the NumPy-like front end
    inputs: Callable  # (rng, batch shape, n, another size k, **flags) -> float64 arrays
    reference: Callable  # (*arrays, **flags) -> one array or several
    flags: dict = field(default_factory=dict)
    symmetric: bool = False  # the first input must stay symmetric
    differentiable: bool = True
    normalise: Callable | None = None  # picks what to compare

    def __str__(self):
        return "-".join([self.name, *(f"{key}={value}" for key, value in self.flags.items())])

    @property
    def is_numpy(self):
        return self.name.startswith("np.")

    def make(self, batch, n, k, dtype="float64", seed=0):
        arrays = self.inputs(np.random.default_rng(seed), batch, n, k, **self.flags)
        return [np.array(array, dtype=dtype) for array in arrays]

    def to_mxnet(self, arrays, ctx=None):
        create = mx.np.array if self.is_numpy else mx.nd.array
        return [create(array, dtype=array.dtype, ctx=ctx) for array in arrays]

    def __call__(self, *arrays, front_end=mx.nd, **extra):
        module = mx if self.is_numpy and front_end is mx.nd else front_end
        subscripts = ["...ij,...jk->...ik"] if self.name == "np.einsum" else []
        return as_list(attrgetter(self.name)(module)(*subscripts, *arrays, **self.flags, **extra))

    def check(self, results, arrays):
        """Compares results with NumPy's for the same inputs."""
        wanted = as_list(self.reference(*(a.astype("float64") for a in arrays), **self.flags))
        got = [result.asnumpy() for result in results]
        assert [array.dtype for array in got] == [arrays[0].dtype] * len(wanted)
        if self.normalise:
            got, wanted = self.normalise(*got), self.normalise(*wanted)
        for actual, expected in zip(got, wanted, strict=True):
            if np.ndim(expected) == 0:  # mx.nd gives a scalar the shape (1,)
                actual = actual.reshape(())
            assert_close(actual, expected, f"{self} of {[array.shape for array in arrays]}")

    def gradients(self, arrays, requests, initial=0, run=None):
        """Runs backward into gradient arrays that start out full of `initial`."""
        inputs = self.to_mxnet(arrays)
        gradients = self.to_mxnet([np.full_like(array, initial) for array in arrays])
        mx.autograd.mark_variables(inputs, gradients, list(requests))
        with mx.np_shape(self.is_numpy or mx.is_np_shape()):
            with mx.autograd.record():
                results = as_list((run or self)(*inputs))
            mx.autograd.backward(results, self.to_mxnet(weights_for(results)))
        return [gradient.asnumpy() for gradient in gradients]


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def weights_for(results):
    rng = np.random.default_rng(1)
    return [np.array(rng.uniform(0.5, 1.5, y.shape), dtype=y.dtype) for y in results]


def assert_close(actual, expected, label=""):
    assert actual.shape == np.shape(expected), label
    tolerance = {"float16": 1e-2, "float32": 2e-4, "float64": 1e-11}[actual.dtype.name]
    error = np.abs(actual - expected).max(initial=0)
    assert error <= tolerance * np.abs(expected).max(initial=1), label


def every(*names, **fixed):
    """Every setting of the named Boolean flags."""
    settings = itertools.product((False, True), repeat=len(names))
    return [dict(zip(names, values, strict=True), **fixed) for values in settings]


def one(make):
    return lambda rng, batch, n, k, **flags: [make(rng, batch, n)]


def shaped(*patterns):
    """Random inputs with shapes such as "*nk", where * is the batch."""

    def make(rng, batch, n, k, **flags):
        sizes = {"*": batch, "n": (n,), "k": (k,)}
        return [rng.uniform(-1, 1, sum((sizes[axis] for axis in p), ())) for p in patterns]

    return make


def factors(rng, batch, n, k, transpose_a=False, transpose_b=False, beta=None, **flags):
    a, b, c = shaped("*nk", "*kn", "*nn")(rng, batch, n, k)
    if n > 2 and n != k:  # so that all three sizes differ
        b, c = b[..., 1:], c[..., 1:]
    operands = [transposed(a, transpose_a), transposed(b, transpose_b), c]
    return [np.ascontiguousarray(x) for x in operands[: 2 if beta is None else 3]]


def gemm(a, b, c=0, transpose_a=False, transpose_b=False, alpha=1, beta=0):
    return alpha * (transposed(a, transpose_a) @ transposed(b, transpose_b)) + beta * c


def triangular_system(rng, batch, n, k, rightside, **flags):
    """The unused triangle is full too, and must be ignored."""
    shape = (k, n) if rightside else (n, k)
    return [well_conditioned(rng, batch, n), rng.uniform(-1, 1, (*batch, *shape))]


def triangular(prepare):
    def apply(a, b, transpose, rightside, lower, alpha):
        a = prepare(transposed(triangle(a, lower), transpose))
        return alpha * (b @ a if rightside else a @ b)

    return apply


def syrk(a, transpose, alpha):
    return gemm(a, a, transpose_a=transpose, transpose_b=not transpose, alpha=alpha)


def potrf(a, lower=True):
    return transposed(np.linalg.cholesky(a), not lower)


def potri(a, lower):
    factor = transposed(triangle(a, lower), not lower)
    return np.linalg.inv(factor @ transposed(factor))


def syevd(a):
    values, columns = np.linalg.eigh(a)
    return with_positive_peaks(transposed(columns)), values


def peak_signs(rows):
    if rows.size == 0:
        return rows
    return np.sign(np.take_along_axis(rows, np.abs(rows).argmax(-1)[..., None], -1))


def with_positive_peaks(rows):
    return rows * peak_signs(rows)


def eigen_invariants(rows, values):
    """Unlike the eigenvectors themselves, these stay accurate in large float32 matrices."""
    matrices = transposed(rows) @ (values[..., None] * rows)
    return values, matrices, rows @ transposed(rows), peak_signs(rows)


def wide(rng, batch, n, k, **flags):
    extra = rng.uniform(-1, 1, (*batch, n, k)) / max(n, k, 1) ** 0.5
    return [np.concatenate([well_conditioned(rng, batch, n), extra], axis=-1)]


def gelqf(a):
    q, r = np.linalg.qr(transposed(a))
    return transposed(q), transposed(r)


def with_positive_diagonal(q, lower):
    signs = np.sign(diagonal(lower))
    return q * signs[..., :, None], lower * signs[..., None, :]


def diagonal(a):
    return np.diagonal(a, axis1=-2, axis2=-1)


def linear_system(rng, batch, n, k):
    return [needs_pivoting(rng, batch, n), rng.uniform(-1, 1, (*batch, n, k))]


def pack_triangle(a):
    return a[(..., *np.tril_indices(a.shape[-1]))]


def unpack_triangle(packed):
    n = int((2 * packed.shape[-1]) ** 0.5)
    matrices = np.zeros((*packed.shape[:-1], n, n))
    matrices[(..., *np.tril_indices(n))] = packed
    return matrices


def sorted_eigenpairs(values, columns):
    order = np.argsort(values, axis=-1)
    rows = np.take_along_axis(transposed(columns), order[..., None], axis=-2)
    return np.sort(values), with_positive_peaks(rows)


def svd(a):
    return np.linalg.svd(a, full_matrices=False)


TRANSPOSES = ("transpose_a", "transpose_b")
SIDES = every("transpose", "rightside", "lower", alpha=-1.5)
SQUARE = one(well_conditioned)
GENERAL = one(needs_pivoting)
DEFINITE = one(positive_definite)
SPECTRAL = one(distinct_eigenvalues)

# The batched operators of mx.nd, which every platform has.
BATCHED = [
    *(Case("linalg.gemm", factors, gemm, f) for f in every(*TRANSPOSES, alpha=0.5, beta=-2.0)),
    *(Case("linalg.gemm2", factors, gemm, f) for f in every(*TRANSPOSES, alpha=1.5)),
    *(Case("batch_dot", factors, gemm, f) for f in every(*TRANSPOSES)),
    *(Case("linalg.trsm", triangular_system, triangular(np.linalg.inv), f) for f in SIDES),
    *(Case("linalg.trmm", triangular_system, triangular(np.asarray), f) for f in SIDES),
    *(Case("linalg.syrk", shaped("*nk"), syrk, f) for f in every("transpose", alpha=0.5)),
    *(Case("linalg.potrf", DEFINITE, potrf, f, symmetric=True) for f in every("lower")),
    *(Case("linalg.potri", SQUARE, potri, f) for f in every("lower")),
    Case("linalg.inverse", GENERAL, np.linalg.inv),
    Case("linalg.det", GENERAL, np.linalg.det),
    Case("linalg.slogdet", GENERAL, np.linalg.slogdet),
    Case("linalg.sumlogdiag", SQUARE, lambda a: np.log(diagonal(a)).sum(-1)),
    Case("linalg.syevd", SPECTRAL, syevd, symmetric=True, normalise=eigen_invariants),
    Case("linalg.gelqf", wide, gelqf, normalise=with_positive_diagonal),
]

BATCHED_NUMPY = [
    Case("np.matmul", factors, np.matmul),
    Case("np.linalg.solve", linear_system, np.linalg.solve),
    Case("np.linalg.inv", GENERAL, np.linalg.inv),
    Case("np.linalg.cholesky", DEFINITE, potrf, symmetric=True),
    Case("np.linalg.det", GENERAL, np.linalg.det),
    Case("np.linalg.slogdet", GENERAL, np.linalg.slogdet),
]

# These keep their stock arithmetic.
GUARDED = [
    Case("dot", shaped("nk", "kn"), np.dot),
    Case("dot", shaped("k", "k"), np.dot),
    Case("norm", shaped("*nk"), np.linalg.norm, {"axis": -1}),
    Case("diag", shaped("nk"), np.diag),
    Case(
        "khatri_rao",
        shaped("nk", "nk"),
        lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), a.shape[1]),
        differentiable=False,
    ),
    Case("linalg.extractdiag", SQUARE, diagonal),
    Case("linalg.makediag", shaped("*n"), lambda v: v[..., None] * np.eye(v.shape[-1])),
    Case("linalg.extracttrian", SQUARE, pack_triangle),
    Case(
        "linalg.maketrian",
        one(lambda *size: pack_triangle(well_conditioned(*size))),
        unpack_triangle,
    ),
    Case("np.dot", shaped("nk", "kn"), np.dot),
    Case("np.einsum", factors, np.matmul),
    Case("np.tensordot", shaped("*nk", "kn"), np.tensordot, {"axes": 1}),
    Case("np.tensordot", shaped("*nk", "nk"), np.tensordot, {"axes": ((-1,), (1,))}),
    Case("np.trace", shaped("nk"), np.trace),
    Case("np.diag", shaped("nk"), np.diag),
    Case("np.diagflat", shaped("n"), np.diagflat),
    Case("np.diagonal", shaped("nk"), np.diagonal),
    Case("np.tril", shaped("*nk"), np.tril),
    Case("np.linalg.norm", shaped("*nk"), np.linalg.norm),
    Case("np.linalg.norm", shaped("*nk"), np.linalg.norm, {"axis": -1, "ord": 3}),
    Case("np.linalg.norm", shaped("*nk"), np.linalg.norm, {"axis": (-2, -1), "ord": "fro"}),
    Case("np.linalg.norm", wide, np.linalg.norm, {"axis": (-2, -1), "ord": "nuc"}),
    Case(
        "np.linalg.svd",
        lambda rng, batch, n, k: [wide(rng, batch, n, k)[0] * np.arange(1, n + 1)[:, None] ** 2],
        svd,
        normalise=lambda u, s, v: (s, (u * s[..., None, :]) @ v),
    ),
    Case("np.linalg.pinv", wide, np.linalg.pinv, differentiable=False),
    Case(
        "np.linalg.eig", SPECTRAL, np.linalg.eigh, differentiable=False, normalise=sorted_eigenpairs
    ),
    Case(
        "np.linalg.eigh",
        SPECTRAL,
        np.linalg.eigh,
        differentiable=False,
        normalise=sorted_eigenpairs,
    ),
    Case(
        "np.linalg.eigvals",
        SPECTRAL,
        np.linalg.eigvalsh,
        differentiable=False,
        normalise=lambda values: [np.sort(values)],
    ),
    Case("np.linalg.eigvalsh", SPECTRAL, np.linalg.eigvalsh, differentiable=False),
    Case(
        "np.linalg.tensorinv",
        one(lambda rng, batch, n: needs_pivoting(rng, (), n)),
        lambda a, ind: np.linalg.inv(a),
        {"ind": 1},
    ),
    Case(
        "np.linalg.tensorsolve",
        lambda rng, batch, n, k: [needs_pivoting(rng, (), n), rng.random(n)],
        np.linalg.solve,
    ),
]

ALL = BATCHED + BATCHED_NUMPY + GUARDED
DIFFERENTIABLE = [case for case in ALL if case.differentiable]


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def named(name):
    """The last of an operator's cases."""
    return {case.name: case for case in ALL}[name]
