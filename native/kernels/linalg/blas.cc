#include "blas.h"

#include <vector>

#include "bridge.h"
#include "parallel.h"

namespace batched_linalg::blas {
namespace {

constexpr Index kBlock = 16;

int transposition(bool transpose) { return transpose ? MXBLAS_TRANS : MXBLAS_NO_TRANS; }

// Visits every (i, j) in an order that keeps both a matrix and its transpose in cache.
template <class Visit>
void for_each_blocked(Index rows, Index columns, Visit visit) {
  for (Index top = 0; top < rows; top += kBlock)
    for (Index left = 0; left < columns; left += kBlock)
      for (Index i = top; i < std::min(top + kBlock, rows); ++i)
        for (Index j = left; j < std::min(left + kBlock, columns); ++j) visit(i, j);
}

template <class T>
void transpose(const T* from, Index rows, Index columns, T* to) {
  for_each_blocked(rows, columns,
                   [=](Index i, Index j) { to[j * rows + i] = from[i * columns + j]; });
}

// Copies one triangle over the other.
template <class T>
void mirror(T* a, Index n, bool from_lower) {
  for_each_blocked(n, n, [=](Index i, Index j) {
    if (from_lower ? j > i : j < i) a[i * n + j] = a[j * n + i];
  });
}

}  // namespace

template <class T>
Index run(const Product<T>& p, Index begin, Index end) {
  const int m = blas_int(p.m), n = blas_int(p.n), k = blas_int(p.k);
  const int lda = blas_int(p.a.ld), ldb = blas_int(p.b.ld), ldc = blas_int(p.c.ld);
  for (Index member = begin; member < end; ++member) {
    const T* a = p.a.data + member * p.a.stride;
    T* c = p.c.data + member * p.c.stride;
    if (p.is_symmetric() && p.beta == 0 && ldc == n) {
      const SerialBlas serial;
      Bridge<T>::syrk(MXBLAS_ROW_MAJOR, MXBLAS_LOWER, transposition(p.transpose_a), n, k, p.alpha,
                      a, lda, 0, c, ldc);
      mirror(c, n, true);
    } else {
#ifdef _WIN32
      const SerialBlas serial;
#endif
      Bridge<T>::gemm(MXBLAS_ROW_MAJOR, transposition(p.transpose_a), transposition(p.transpose_b),
                      m, n, k, p.alpha, a, lda, p.b.data + member * p.b.stride, ldb, p.beta, c,
                      ldc);
    }
  }
  return kNoFailure;
}

template <class T>
Index run(const TriangularProblem<T>& p, Index begin, Index end) {
  const SerialBlas serial;
  const int m = blas_int(p.m), n = blas_int(p.n);
  const Index order = p.how.rightside ? n : m, size = p.m * p.n;
  for (Index member = begin; member < end; ++member) {
    T* out = p.out + member * size;
    copy_unless_same(p.b + member * size, size, out);
    (p.solve ? Bridge<T>::trsm : Bridge<T>::trmm)(
        MXBLAS_ROW_MAJOR, p.how.rightside ? MXBLAS_RIGHT : MXBLAS_LEFT,
        p.how.lower ? MXBLAS_LOWER : MXBLAS_UPPER, transposition(p.how.transpose), MXBLAS_NON_UNIT,
        m, n, p.alpha, p.a + member * order * order, order, out, n);
  }
  return kNoFailure;
}

template <class T>
Index run(const CholeskyProblem<T>& p, Index begin, Index end) {
  const SerialBlas serial;
  const int n = blas_int(p.n);
  const Index size = p.n * p.n;
  const char column_major_triangle = p.lower ? 'U' : 'L';
  Index failure = kNoFailure;
  for (Index member = begin; member < end; ++member) {
    T* out = p.out + member * size;
    copy_unless_same(p.a + member * size, size, out);
    for (Index i = 0; i < n; ++i)
      std::fill_n(out + i * n + (p.lower ? i + 1 : 0), p.lower ? n - 1 - i : i, T(0));
    int info = 0;
    (p.invert ? Bridge<T>::potri : Bridge<T>::potrf)(&column_major_triangle, &n, out, &n, &info);
    if (info != 0) failure = std::min(failure, member);
    if (p.invert) mirror(out, n, p.lower);
  }
  return failure;
}

template <class T>
Index run(const LuProblem<T>& p, Index begin, Index end) {
  const SerialBlas serial;
  const int n = blas_int(p.n), columns = blas_int(p.columns);
  const Index size = p.n * p.n, out_size = p.n * p.columns;
  std::vector<T> lu(size), x(p.pivots ? 0 : out_size);  // Column-major, for LAPACK.
  std::vector<int> pivots(n);
  Index failure = kNoFailure;
  for (Index member = begin; member < end; ++member) {
    const T* a = p.a + member * size;
    T* out = p.out + member * out_size;
    int info = 0;
    if (p.transpose_a) {
      std::copy_n(a, size, lu.data());
    } else {
      transpose(a, n, n, lu.data());
    }
    if (p.given_pivots) {
      std::copy_n(p.given_pivots + member * n, n, pivots.data());
    } else {
      Bridge<T>::getrf(&n, &n, lu.data(), &n, pivots.data(), &info);
    }
    for (Index i = 0; i < n; ++i)
      if (lu[i * n + i] == 0) failure = std::min(failure, member);

    if (p.pivots) {
      transpose(lu.data(), n, n, out);
      std::copy_n(pivots.data(), n, p.pivots + member * n);
      continue;
    }
    if (p.b) {
      transpose(p.b + member * out_size, n, columns, x.data());
    } else {
      std::fill(x.begin(), x.end(), T(0));
      for (Index i = 0; i < n; ++i) x[i * n + i] = 1;
    }
    Bridge<T>::getrs("N", &n, &columns, lu.data(), &n, pivots.data(), x.data(), &n, &info);
    if (p.transpose_out) {
      std::copy(x.begin(), x.end(), out);
    } else {
      transpose(x.data(), columns, n, out);
    }
  }
  return failure;
}

#define INSTANTIATE(T)                                           \
  template Index run(const Product<T>&, Index, Index);           \
  template Index run(const TriangularProblem<T>&, Index, Index); \
  template Index run(const CholeskyProblem<T>&, Index, Index);   \
  template Index run(const LuProblem<T>&, Index, Index);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace batched_linalg::blas
