"""The bridge's own routines, called directly, since our operators go round some of them."""

import ctypes
import platform

import mxnet  # noqa: F401 (On Windows, it tells the loader where the DLLs are.)
import numpy as np
import pytest
from blas_support import BRIDGE

ROW_MAJOR, COL_MAJOR, NO_TRANS, UPPER, LOWER, NON_UNIT, LEFT = 101, 102, 111, 121, 122, 131, 141
LIBRARY = ctypes.CDLL(str(BRIDGE))

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def no_complaint_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def letter(dtype):
    return "s" if dtype is np.float32 else "d"


def cblas(dtype, name, *arguments):
    def convert(value):
        if isinstance(value, float):
            return np.ctypeslib.as_ctypes_type(dtype)(value)
        return value.ctypes if isinstance(value, np.ndarray) else value

    getattr(LIBRARY, f"mxblas_cblas_{letter(dtype)}{name}")(*map(convert, arguments))


def lapack(dtype, name, *arguments):
    def convert(value):
        if isinstance(value, int):
            return ctypes.byref(ctypes.c_int(value))
        return value.ctypes if isinstance(value, np.ndarray) else value

    info = ctypes.c_int(-99)
    routine = getattr(LIBRARY, f"mxblas_{letter(dtype)}{name}_")
    routine(*map(convert, arguments), ctypes.byref(info))
    return info.value


def positive_definite(n, dtype):
    root = np.random.default_rng(n).standard_normal((n, n))
    return np.asfortranarray(root @ root.T / n + np.eye(n), dtype)


@pytest.mark.parametrize("layout", [ROW_MAJOR, COL_MAJOR])
@pytest.mark.parametrize(("beta", "start", "expected"), [(0.0, np.nan, 0), (2.0, 3, 6)])
def test_a_zero_inner_dimension_scales_the_output(dtype, layout, beta, start, expected):
    order, ldc = ("C", 3) if layout == ROW_MAJOR else ("F", 2)
    c = np.full((2, 3), start, dtype, order)
    cblas(dtype, "gemm", layout, NO_TRANS, NO_TRANS, 2, 3, 0, 1.0, None, 0, None, 0, beta, c, ldc)
    np.testing.assert_array_equal(c, expected)

    for uplo, triangle in (LOWER, np.tri(3, dtype=bool)), (UPPER, np.tri(3, dtype=bool).T):
        c = np.full((3, 3), start, dtype, order)
        cblas(dtype, "syrk", layout, uplo, NO_TRANS, 3, 0, 1.0, None, 0, beta, c, 3)
        np.testing.assert_array_equal(c, np.where(triangle, expected, start))


def test_empty_matrices_may_have_a_leading_dimension_of_zero(dtype):
    spare, pivots = np.zeros(9, dtype), np.zeros(1, np.int32)
    for name in "trsm", "trmm":
        flags = ROW_MAJOR, LEFT, LOWER, NO_TRANS, NON_UNIT
        cblas(dtype, name, *flags, 3, 0, 1.0, spare, 3, spare, 0)
    assert lapack(dtype, "potrf", b"L", 0, spare, 0) == 0
    assert lapack(dtype, "potri", b"L", 0, spare, 0) == 0
    assert lapack(dtype, "getrf", 0, 0, spare, 0, pivots) == 0
    assert lapack(dtype, "getri", 0, spare, 0, pivots, spare, 0) == 0
    assert lapack(dtype, "geqrf", 0, 3, spare, 0, spare, spare, 0) == 0


def test_strided_batches(dtype):
    random = np.random.default_rng(0)
    a = (np.tril(random.random((4, 3, 3))) + np.eye(3)).astype(dtype)
    b = random.random((4, 3, 5)).astype(dtype)
    c = np.empty_like(b)
    shape = ROW_MAJOR, NO_TRANS, NO_TRANS, 3, 5, 3
    cblas(dtype, "gemm_batch_strided", *shape, 1.0, a, 3, 9, b, 5, 15, 0.0, c, 5, 15, 4)
    np.testing.assert_allclose(c, a @ b, atol=1e-5)
    flags = ROW_MAJOR, LEFT, LOWER, NO_TRANS, NON_UNIT
    cblas(dtype, "trsm_batch_strided", *flags, 3, 5, 1.0, a, 3, 9, c, 5, 15, 4)
    np.testing.assert_allclose(c, b, atol=1e-5)


# At 150, MKL 2024.2 inverts wrongly on Windows. qemu takes too long over it.
@pytest.mark.parametrize("n", [1, 5, 40 if platform.machine() == "aarch64" else 150])
def test_a_workspace_of_one_element_is_enough(dtype, n):
    matrix, identity = positive_definite(n, dtype), np.eye(n)
    values, extra = np.empty(n, dtype), np.empty(n, dtype)
    u, vt = np.empty_like(matrix), np.empty_like(matrix)
    integers, guarded = np.empty(8 * n, np.int32), np.full(64, 7, dtype)
    work = guarded, 1

    def check(actual, expected):
        np.testing.assert_allclose(actual, expected, atol=2e-3 if dtype is np.float32 else 1e-10)

    a = matrix.copy("F")
    assert lapack(dtype, "getrf", n, n, a, n, integers) == 0
    assert lapack(dtype, "getri", n, a, n, integers, *work) == 0
    check(a @ matrix, identity)

    a = matrix.copy("F")
    assert lapack(dtype, "geqrf", n, n, a, n, values, *work) == 0
    r = np.triu(a)
    assert lapack(dtype, "orgqr", n, n, n, a, n, values, *work) == 0
    check(a @ r, matrix)

    a = matrix.copy("F")
    assert lapack(dtype, "syevd", b"V", b"L", n, a, n, values, *work, integers, 1) == 0
    check(a * values @ a.T, matrix)

    a = matrix.copy("F")
    assert lapack(dtype, "geev", b"N", b"V", n, a, n, values, extra, vt, 1, u, n, *work) == 0
    check(matrix @ u, u * values)

    for name, jobs, last in ("gesvd", [b"S", b"S"], []), ("gesdd", [b"S"], [integers]):
        a = matrix.copy("F")
        assert lapack(dtype, name, *jobs, n, n, a, n, values, u, n, vt, n, *work, *last) == 0
        check(u * values @ vt, matrix)

    assert (guarded[1:] == 7).all()


def cholesky_like_the_wheel(a):
    """Only a pivot that is at most 0 stops it."""
    a = a.astype(np.float64)
    with np.errstate(invalid="ignore"):
        for j in range(len(a)):
            if a[j, j] <= 0:
                return j + 1, None
            a[j, j] = np.sqrt(a[j, j])
            a[j + 1 :, j] /= a[j, j]
            a[j + 1 :, j + 1 :] -= np.outer(a[j + 1 :, j], a[j + 1 :, j])
    return 0, np.tril(a)


@pytest.mark.parametrize("uplo", [b"L", b"U"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -1.0])
def test_potrf_rejects_only_pivots_that_are_not_positive(dtype, uplo, value):
    for n, row, column in (1, 0, 0), (3, 1, 0), (3, 1, 1), (40, 0, 0), (40, 25, 25), (40, 39, 39):
        lower = np.tril(positive_definite(n, dtype))
        lower[row, column] = value
        expected_info, expected = cholesky_like_the_wheel(lower)
        # The other triangle is none of its business.
        lower[np.triu_indices(n, 1)] = np.nan
        a = np.array(lower if uplo == b"L" else lower.T, order="F")
        assert lapack(dtype, "potrf", uplo, n, a, n) == expected_info
        if expected_info == 0:
            np.testing.assert_allclose(np.tril(a if uplo == b"L" else a.T), expected, atol=1e-4)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("m", "n", "k"), [(150, 131, 110), (45, 203, 70)])
def test_products_that_are_split_among_threads(dtype, order, m, n, k):
    rng = np.random.default_rng(0)
    a, b, start = (rng.integers(-3, 4, shape) for shape in ((m, k), (k, n), (m, n)))
    expected = 2 * a @ b + start
    for flip_a, flip_b in np.ndindex(2, 2):
        stored = (a.T if flip_a else a, b.T if flip_b else b, start)
        x, y, c = (np.array(each, dtype, order=order) for each in stored)
        lda, ldb, ldc = (each.shape[order == "C"] for each in (x, y, c))
        how = ROW_MAJOR if order == "C" else COL_MAJOR, NO_TRANS + flip_a, NO_TRANS + flip_b
        cblas(dtype, "gemm", *how, m, n, k, 2.0, x, lda, y, ldb, 1.0, c, ldc)
        np.testing.assert_array_equal(c, expected)
