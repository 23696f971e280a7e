"""The forms of products, norms and diagonals that the sized cases of linalg.py leave out."""

import numpy as np

from operators import FLOATS, UNREGISTERED, Row, Sample, constant, positive, real

A, B, CUBE = real(2, 3), real(3, 4), real(2, 3, 4)
SQUARE = real(3, 3) + 4 * np.eye(3)


def dot(a, b, transpose_a=False, transpose_b=False):
    """To transpose is to move one axis to the other end."""
    a, b = np.moveaxis(a, 0, -1) if transpose_a else a, np.moveaxis(b, -1, 0) if transpose_b else b
    return np.tensordot(a, b, 1)


def triangle_at(n, offset, lower):
    """An upper triangle is packed by columns."""
    rows, columns = np.tril_indices(n, -abs(offset))
    return (rows, columns) if offset < 0 or (lower and not offset) else (columns, rows)


def make_triangle(packed, offset, lower=True):
    n = int((2 * len(packed)) ** 0.5) + abs(offset)
    matrix = np.zeros((n, n))
    matrix[triangle_at(n, offset, lower)] = packed
    return matrix


def diag(x, k, axis1=0, axis2=1):
    return np.diag(x, k) if x.ndim == 1 else np.diagonal(x, k, axis1, axis2)


def norm(x, ord, axis, keepdims=False):
    return (abs(x) ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)


def forms(name, reference, samples, **options):
    return Row(f"{name} forms", reference, samples, **options)


ROWS = [
    forms(
        "nd.dot",
        dot,
        [
            Sample(CUBE, real(4, 2, 3)),
            Sample(CUBE, real(3, 2), transpose_a=True, transpose_b=True),
            Sample(A, real(3)),
        ],
    ),
    forms(
        "np.dot",
        np.dot,
        [
            (CUBE, real(3, 4, 2)),
            (real(3), real(3, seed=1)),
            (CUBE, real(4)),
            (real(), A),
            (real(3), B),
        ],
    ),
    forms("np.inner", np.inner, [(CUBE, B)]),
    forms("np.outer", np.outer, [(A, real(4))]),
    forms("np.vdot", np.vdot, [(A, real(3, 2))]),
    forms("np.matmul", np.matmul, [(real(3), CUBE), (real(2, 1, 2, 3), CUBE)]),
    forms(
        "np.tensordot",
        np.tensordot,
        [
            (CUBE, real(4, 2, 5), ((0, 2), (1, 0))),
            (real(2, 3, 4, 2), real(3, 5, 2, 4), ((1, 2, 0), (0, 3, 2))),
            (CUBE, B, 2),
            (A, B, 0),
            (real(), A, 0),
            (A, real(), 0),
        ],
    ),
    forms(
        "np.einsum",
        np.einsum,
        [
            ("ij,jk->ki", A, B),
            ("ii->i", SQUARE),
            ("ii", SQUARE),
            ("ijk->", CUBE),
            ("...j,j", A, real(3)),
            ("ij,ij->i", real(1, 3), A),
            (",ij", real(), A),
            ("...ij,...jk", real(2, 1, 2, 3), CUBE),
        ],
    ),
    forms(
        "np.einsum optimized",
        np.einsum,
        [
            Sample("ij,jk,kl->il", A, B, real(4, 2), optimize=True),
            Sample("ijk,jk,i->k", CUBE, B, real(2), optimize=True),
            Sample("ii,ij,ij->j", SQUARE, real(1, 4), B, optimize=True),
        ],
    ),
    forms(
        "nd.khatri_rao",
        lambda a, b, c: np.einsum("ir,jr,kr->ijkr", a, b, c).reshape(-1, a.shape[1]),
        [(A, SQUARE, real(4, 3))],
        no_gradient=UNREGISTERED,
    ),
    forms(
        "nd.norm",
        norm,
        [Sample(CUBE, ord=1, axis=(0, 2), keepdims=True), Sample(CUBE, ord=2, axis=None)],
        types=FLOATS,
    ),
    forms(
        "np.linalg.norm",
        np.linalg.norm,
        [
            *(Sample(CUBE, ord=ord, axis=1, keepdims=True) for ord in (1, 2, -1, 0)),
            *(Sample(CUBE, ord=ord, axis=(2, 0)) for ord in (1, -1, 2, -2)),
            *(Sample(A, ord=ord, axis=axis) for ord in (np.inf, -np.inf) for axis in (0, (0, 1))),
            *(Sample(CUBE, ord=ord, axis=(-2, -1)) for ord in (1, np.inf)),
        ],
    ),
    Row(
        "np.linalg.norm of a matrix",
        np.linalg.norm,
        [(A, ord) for ord in (1, 2, np.inf, "nuc")] + [(A.T, "nuc")],
        known={"hybrid|static": "a symbol does not know that it is a matrix"},
    ),
    Row(
        "nd.norm at zero",
        lambda x, axis: np.linalg.norm(x, axis=axis),
        [Sample(A * [[0], [1]], axis=1)],
    ),
    Row("np.linalg.norm at zero", np.linalg.norm, [Sample(A * [[0], [1]], axis=1), 0 * A]),
    forms(
        "nd.diag",
        diag,
        [Sample(real(3), k=-1), Sample(B, k=1), Sample(CUBE, k=1, axis1=-1, axis2=1)],
    ),
    forms("np.diag", np.diag, [(real(3), -1), (B, 2), (B, 5)]),
    forms("np.diagflat", np.diagflat, [(A, 1), (real(2), -2)]),
    forms("np.diagonal", np.diagonal, [(CUBE, 1, -1, 1), (CUBE, -1, 0, 2)]),
    forms("np.trace", np.trace, [(CUBE, 1, -1, 1), (CUBE, -1, 0, 2), (A, 5)]),
    forms("np.tril", np.tril, [(CUBE, 1), (real(3), -1)]),
    forms(
        "nd.linalg.extractdiag",
        lambda x, offset: np.diagonal(x, offset, -2, -1),
        [Sample(SQUARE, offset=offset) for offset in (1, -2)],
    ),
    forms(
        "nd.linalg.makediag",
        lambda x, offset: np.diag(x, offset),
        [Sample(real(3), offset=offset) for offset in (1, -2)],
    ),
    forms(
        "nd.linalg.extracttrian",
        lambda x, offset, lower=True: x[(..., *triangle_at(x.shape[-1], offset, lower))],
        [
            Sample(SQUARE, offset=1),
            Sample(SQUARE, offset=-1),
            Sample(SQUARE, offset=0, lower=False),
        ],
    ),
    forms(
        "nd.linalg.maketrian",
        make_triangle,
        [
            Sample(real(3), offset=1),
            Sample(real(3), offset=-1),
            Sample(real(6), offset=0, lower=False),
        ],
    ),
    forms(
        "nd.linalg.gemm2",
        lambda a, b, axis: np.einsum("ibj,jbk->ibk", a, b),
        [Sample(CUBE, real(4, 3, 2), axis=0)],
    ),
    forms(
        "np.linalg.pinv",
        np.linalg.pinv,
        [
            Sample(CUBE, constant([1e-3, 0.7])),
            Sample(B.T, 1e-3),
        ],
        no_gradient=UNREGISTERED,
    ),
    forms(
        "np.linalg.eigvalsh",
        np.linalg.eigvalsh,
        [Sample(SQUARE, UPLO=side) for side in "LU"],
        no_gradient=UNREGISTERED,
    ),
    forms("np.linalg.solve", np.linalg.solve, [(SQUARE, real(3))]),
    forms(
        "np.linalg.tensorinv",
        np.linalg.tensorinv,
        [Sample((real(4, 4) + 5 * np.eye(4)).reshape(2, 2, 4), ind=2)],
    ),
    forms(
        "np.linalg.tensorsolve",
        np.linalg.tensorsolve,
        [
            Sample((real(6, 6) + 7 * np.eye(6)).reshape(2, 3, 6), positive(2, 3)),
            Sample((real(6, 6) + 7 * np.eye(6)).reshape(6, 2, 3), positive(2, 3), axes=(0,)),
        ],
    ),
]
