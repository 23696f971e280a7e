/* Finding and spreading NaN in column-major matrices. */
#ifndef MXNET_BLAS_NONFINITE_H
#define MXNET_BLAS_NONFINITE_H

#include <math.h>

#include "real.h"

/* x - x is 0 for every finite x. There is no early exit, so that the loop vectorises. */
static inline int all_finite(const T* x, int count) {
  int finite = 1;
  for (int i = 0; i < count; ++i) finite &= x[i] - x[i] == 0;
  return finite;
}

static inline int matrix_is_finite(int m, int n, const T* a, int lda) {
  for (ptrdiff_t j = 0; j < n; ++j) {
    if (!all_finite(a + j * lda, m)) return 0;
  }
  return 1;
}

/* The order of the largest leading block whose triangle `uplo` is finite. */
static inline int finite_order(flag uplo, int n, const T* a, int lda) {
  for (int j = 0; j < n; ++j) {
    const T* column = a + (ptrdiff_t)j * lda;
    if (is(uplo, 'U')) {
      if (!all_finite(column, j + 1)) return j;
    } else {
      while (!all_finite(column + j, n - j)) --n;
    }
  }
  return n;
}

static inline void fill(int m, int n, T* a, int lda, T value) {
  for (ptrdiff_t j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) a[i + j * lda] = value;
  }
}

#endif /* MXNET_BLAS_NONFINITE_H */
