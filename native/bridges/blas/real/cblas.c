/* Products and triangular solves. Empty operands never reach the library: their leading dimension
 * is 0, for which MKL and Accelerate print an error and leave the output unset, or exit. */
#include "real.h"

/* As in BLAS, a factor of 0 overwrites even NaN. */
static void scale(T* x, int count, T factor) {
  for (int i = 0; i < count; ++i) x[i] = factor == 0 ? 0 : factor * x[i];
}

T CBLAS(dot)(int n, const T* x, int incx, const T* y, int incy) {
  return real.dot(n, x, incx, y, incy);
}

void CBLAS(axpy)(int n, T alpha, const T* x, int incx, T* y, int incy) {
  real.axpy(n, alpha, x, incx, y, incy);
}

void CBLAS(ger)(int layout, int m, int n, T alpha, const T* x, int incx, const T* y, int incy, T* a,
                int lda) {
  if (m != 0 && n != 0) real.ger(layout, m, n, alpha, x, incx, y, incy, a, lda);
}

void CBLAS(gemv)(int layout, int trans, int m, int n, T alpha, const T* a, int lda, const T* x,
                 int incx, T beta, T* y, int incy) {
  if (m != 0 && n != 0) real.gemv(layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

void CBLAS(gemm)(int layout, int transa, int transb, int m, int n, int k, T alpha, const T* a,
                 int lda, const T* b, int ldb, T beta, T* c, int ldc) {
  if (m == 0 || n == 0) return;
#ifdef PRODUCTS_ON_TEAM
  if (k != 0 && real.gemm_batch) {
    PRIVATE(multiply_on_team)(
        (struct product){layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc});
    return;
  }
#endif
  if (k != 0) {
    real.gemm(layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    return;
  }
  const int lines = layout == MXBLAS_ROW_MAJOR ? m : n;
  const int length = layout == MXBLAS_ROW_MAJOR ? n : m;
  for (ptrdiff_t i = 0; i < lines; ++i) scale(c + i * ldc, length, beta);
}

void CBLAS(syrk)(int layout, int uplo, int trans, int n, int k, T alpha, const T* a, int lda,
                 T beta, T* c, int ldc) {
  if (n == 0) return;
  if (k != 0) {
    real.syrk(layout, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    return;
  }
  const int ends_at_diagonal = (layout == MXBLAS_ROW_MAJOR) == (uplo == MXBLAS_LOWER);
  for (int i = 0; i < n; ++i) {
    T* line = c + (ptrdiff_t)i * ldc;
    scale(ends_at_diagonal ? line : line + i, ends_at_diagonal ? i + 1 : n - i, beta);
  }
}

void CBLAS(trmm)(int layout, int side, int uplo, int trans, int diag, int m, int n, T alpha,
                 const T* a, int lda, T* b, int ldb) {
  if (m != 0 && n != 0) real.trmm(layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
}

void CBLAS(trsm)(int layout, int side, int uplo, int trans, int diag, int m, int n, T alpha,
                 const T* a, int lda, T* b, int ldb) {
  if (m != 0 && n != 0) real.trsm(layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
}

void CBLAS(gemm_batch_strided)(int layout, int transa, int transb, int m, int n, int k, T alpha,
                               const T* a, int lda, int stridea, const T* b, int ldb, int strideb,
                               T beta, T* c, int ldc, int stridec, int batch) {
  if (m == 0 || n == 0 || batch == 0) return;
  if (real.gemm_batch_strided && k != 0) {
    real.gemm_batch_strided(layout, transa, transb, m, n, k, alpha, a, lda, stridea, b, ldb,
                            strideb, beta, c, ldc, stridec, batch);
    return;
  }
  for (ptrdiff_t i = 0; i < batch; ++i) {
    CBLAS(gemm)(layout, transa, transb, m, n, k, alpha, a + i * stridea, lda, b + i * strideb, ldb,
                beta, c + i * stridec, ldc);
  }
}

void CBLAS(trsm_batch_strided)(int layout, int side, int uplo, int trans, int diag, int m, int n,
                               T alpha, const T* a, int lda, int stridea, T* b, int ldb,
                               int strideb, int batch) {
  if (m == 0 || n == 0 || batch == 0) return;
  if (real.trsm_batch_strided) {
    real.trsm_batch_strided(layout, side, uplo, trans, diag, m, n, alpha, a, lda, stridea, b, ldb,
                            strideb, batch);
    return;
  }
  for (ptrdiff_t i = 0; i < batch; ++i) {
    CBLAS(trsm)(layout, side, uplo, trans, diag, m, n, alpha, a + i * stridea, lda, b + i * strideb,
                ldb);
  }
}
