// Linear algebra over batches of matrices, for T = float and double.
//
// Matrices are row-major and, unless passed as Strided, packed one after another. Any size may be
// zero. Arguments must not overlap unless a comment says "may be", which means the same pointer.
// A member of a batch never affects another, and the unused triangle of a triangular or symmetric
// argument never affects a result. Every function may be called from several threads at once, and
// uses kernels::available_threads() at most.
#pragma once

#include <optional>

#include "runtime/index.h"

namespace batched_linalg {

using kernels::Index;

// The first member that could not be factorised, if any. The results of such members are
// unspecified, and the others are complete. NaN in the input is not a failure: it propagates.
using Failure = std::optional<Index>;

// Element (i, j) of member b is data[b * stride + i * ld + j]. An input's stride may be 0.
template <class T>
struct Strided {
  T* data;
  Index ld;
  Index stride;
};

// How the triangular matrix A of trsm and trmm is applied.
struct Triangular {
  bool lower = true;
  bool transpose = false;
  bool rightside = false;
};

// C = alpha op(A) op(B) + beta C, where C is m x n and the inner size is k. If beta is 0, C is
// not read.
template <class T>
void gemm(Index batch, Index m, Index n, Index k, T alpha, Strided<const T> a, bool transpose_a,
          Strided<const T> b, bool transpose_b, T beta, Strided<T> c);

// C = alpha A A' + beta C for an n x k A or, with `transpose`, alpha A' A + beta C for a k x n A.
// Both triangles of C are written. If beta is 0, C is not read.
template <class T>
void syrk(Index batch, Index n, Index k, T alpha, const T* a, bool transpose, T beta, T* c);

// out = alpha inv(op(A)) B or alpha B inv(op(A)), where B is m x n. `out` may be `b`.
// A singular A gives non-finite values.
template <class T>
void trsm(Index batch, Index m, Index n, T alpha, const T* a, Triangular how, const T* b, T* out);

// out = alpha op(A) B or alpha B op(A), where B is m x n. `out` may be `b`.
template <class T>
void trmm(Index batch, Index m, Index n, T alpha, const T* a, Triangular how, const T* b, T* out);

// The Cholesky factor, from the same triangle of A; the other triangle of `out` is zeroed.
// Fails if A is not positive definite. `out` may be `a`.
template <class T>
Failure potrf(Index batch, Index n, const T* a, bool lower, T* out);

// The whole inverse of L L' (or U' U), from the factor. Fails on a zero on the factor's diagonal.
// `out` may be `factor`.
template <class T>
Failure potri(Index batch, Index n, const T* factor, bool lower, T* out);

// Fails if A is singular. `out` may be `a`.
template <class T>
Failure inverse(Index batch, Index n, const T* a, T* out);

// out = inv(op(A)) B, where B is n x columns. Fails if A is singular. `out` may be `b`.
template <class T>
Failure solve(Index batch, Index n, Index columns, const T* a, bool transpose, const T* b, T* out);

// The determinant, and the factors P A = L U: row i was swapped with row pivots[i] - 1, for
// i = 0, 1, ... These are row-major factors of A, which LAPACK's getri cannot use: pass them to
// inverse_from_lu. A singular member gives 0. `lu` may be `a`.
template <class T>
void det(Index batch, Index n, const T* a, T* determinant, T* lu, int* pivots);

// As det, but gives the sign and the logarithm of the magnitude: 0 and -inf if singular.
template <class T>
void slogdet(Index batch, Index n, const T* a, T* sign, T* log_magnitude, T* lu, int* pivots);

// inv(A), or its transpose, from the factors of det or slogdet. Fails if A is singular.
// `out` may be `lu`.
template <class T>
Failure inverse_from_lu(Index batch, Index n, const T* lu, const int* pivots, bool transpose,
                        T* out);

// A = U' diag(values) U from A's lower triangle, with ascending values. The rows of U are the
// eigenvectors, with the signs that LAPACK gave them. Fails if LAPACK does not converge.
// `vectors` may be `a`.
template <class T>
Failure syevd(Index batch, Index n, const T* a, T* vectors, T* values);

// A = L Q for an m x n A with m <= n: Q is m x n with orthonormal rows, and L is m x m and lower
// triangular. `q` may be `a`.
template <class T>
void gelqf(Index batch, Index m, Index n, const T* a, T* q, T* l);

}  // namespace batched_linalg
