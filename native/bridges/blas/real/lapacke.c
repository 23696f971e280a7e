/* The LAPACKE routines that the Arm engine imports, on top of the bridge's own, so that it behaves
 * like the others. A row-major matrix is its column-major transpose. Where that does not help, the
 * engine passes column-major matrices, and any other layout is an illegal first argument. */
#include "workspace.h"

#define LAPACKE(name) MXBLAS_API int JOIN(mxblas_LAPACKE_, PRECISION, name)

enum { ILLEGAL_LAYOUT = -1 };

/* Makes the bridge allocate the workspace. */
static const int none = 0;

static flag triangle(int layout, char uplo) {
  return is(&uplo, 'U') == (layout == MXBLAS_COL_MAJOR) ? "U" : "L";
}

/* LAPACKE counts the layout as an argument. */
static int status(int info) { return info < 0 && info != OUT_OF_MEMORY ? info - 1 : info; }

LAPACKE(potrf)(int layout, char uplo, int n, T* a, int lda) {
  int info;
  LAPACK(potrf)(triangle(layout, uplo), &n, a, &lda, &info);
  return status(info);
}

LAPACKE(potri)(int layout, char uplo, int n, T* a, int lda) {
  int info;
  LAPACK(potri)(triangle(layout, uplo), &n, a, &lda, &info);
  return status(info);
}

LAPACKE(gelqf)(int layout, int m, int n, T* a, int lda, T* tau) {
  int info;
  if (layout == MXBLAS_COL_MAJOR) {
    LAPACK(gelqf)(&m, &n, a, &lda, tau, NULL, &none, &info);
  } else {
    LAPACK(geqrf)(&n, &m, a, &lda, tau, NULL, &none, &info);
  }
  return status(info);
}

LAPACKE(orglq)(int layout, int m, int n, int k, T* a, int lda, const T* tau) {
  int info;
  if (layout == MXBLAS_COL_MAJOR) {
    LAPACK(orglq)(&m, &n, &k, a, &lda, tau, NULL, &none, &info);
  } else {
    LAPACK(orgqr)(&n, &m, &k, a, &lda, tau, NULL, &none, &info);
  }
  return status(info);
}

/* The engine never reads `superb`, the remains of an iteration that failed. */
LAPACKE(gesvd)(int layout, char jobu, char jobvt, int m, int n, T* a, int lda, T* s, T* u, int ldu,
               T* vt, int ldvt, T* superb) {
  int info;
  (void)superb;
  if (layout == MXBLAS_COL_MAJOR) {
    LAPACK(gesvd)(&jobu, &jobvt, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, NULL, &none, &info);
  } else {
    LAPACK(gesvd)(&jobvt, &jobu, &n, &m, a, &lda, s, vt, &ldvt, u, &ldu, NULL, &none, &info);
  }
  return status(info);
}

LAPACKE(gesdd)(int layout, char jobz, int m, int n, T* a, int lda, T* s, T* u, int ldu, T* vt,
               int ldvt) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  int* iwork = (int*)malloc((8 * (size_t)smaller(m, n) + 1) * sizeof(int));
  if (!iwork) return OUT_OF_MEMORY;
  LAPACK(gesdd)(&jobz, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, NULL, &none, iwork, &info);
  free(iwork);
  return status(info);
}

LAPACKE(syevd)(int layout, char jobz, char uplo, int n, T* a, int lda, T* w) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  LAPACK(syevd)(&jobz, &uplo, &n, a, &lda, w, NULL, &none, NULL, &none, &info);
  return status(info);
}

LAPACKE(geev)(int layout, char jobvl, char jobvr, int n, T* a, int lda, T* wr, T* wi, T* vl,
              int ldvl, T* vr, int ldvr) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  LAPACK(geev)(&jobvl, &jobvr, &n, a, &lda, wr, wi, vl, &ldvl, vr, &ldvr, NULL, &none, &info);
  return status(info);
}

LAPACKE(getrf)(int layout, int m, int n, T* a, int lda, int* ipiv) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  LAPACK(getrf)(&m, &n, a, &lda, ipiv, &info);
  return status(info);
}

LAPACKE(getri)(int layout, int n, T* a, int lda, const int* ipiv) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  LAPACK(getri)(&n, a, &lda, ipiv, NULL, &none, &info);
  return status(info);
}

LAPACKE(gesv)(int layout, int n, int nrhs, T* a, int lda, int* ipiv, T* b, int ldb) {
  if (layout != MXBLAS_COL_MAJOR) return ILLEGAL_LAYOUT;
  int info;
  LAPACK(gesv)(&n, &nrhs, a, &lda, ipiv, b, &ldb, &info);
  return status(info);
}
