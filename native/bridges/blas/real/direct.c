/* LAPACK's direct methods, which finish on any input. */
#include "workspace.h"

void LAPACK(potri)(flag uplo, dim n, T* a, dim lda, int* info) {
  CALL(*n, potri, uplo, n, a, leading(lda), info, ONE_LETTER);
}

void LAPACK(posv)(flag uplo, dim n, dim nrhs, T* a, dim lda, T* b, dim ldb, int* info) {
  CALL(*n, posv, uplo, n, nrhs, a, leading(lda), b, leading(ldb), info, ONE_LETTER);
}

void LAPACK(trtri)(flag uplo, flag diag, dim n, T* a, dim lda, int* info) {
  CALL(*n, trtri, uplo, diag, n, a, leading(lda), info, ONE_LETTER, ONE_LETTER);
}

void LAPACK(getrf)(dim m, dim n, T* a, dim lda, int* ipiv, int* info) {
  CALL(larger(*m, *n), getrf, m, n, a, leading(lda), ipiv, info);
}

void LAPACK(getrs)(flag trans, dim n, dim nrhs, const T* a, dim lda, const int* ipiv, T* b, dim ldb,
                   int* info) {
  CALL(*n, getrs, trans, n, nrhs, a, leading(lda), ipiv, b, leading(ldb), info, ONE_LETTER);
}

void LAPACK(gesv)(dim n, dim nrhs, T* a, dim lda, int* ipiv, T* b, dim ldb, int* info) {
  CALL(*n, gesv, n, nrhs, a, leading(lda), ipiv, b, leading(ldb), info);
}

void LAPACK(getri)(dim n, T* a, dim lda, const int* ipiv, T* work, dim lwork, int* info) {
  WITH_WORKSPACE(CALL(*n, getri, n, a, leading(lda), ipiv, space.data, &space.size, info));
}

void LAPACK(geqrf)(dim m, dim n, T* a, dim lda, T* tau, T* work, dim lwork, int* info) {
  WITH_WORKSPACE(
      CALL(larger(*m, *n), geqrf, m, n, a, leading(lda), tau, space.data, &space.size, info));
}

void LAPACK(gelqf)(dim m, dim n, T* a, dim lda, T* tau, T* work, dim lwork, int* info) {
  WITH_WORKSPACE(
      CALL(larger(*m, *n), gelqf, m, n, a, leading(lda), tau, space.data, &space.size, info));
}

void LAPACK(orgqr)(dim m, dim n, dim k, T* a, dim lda, const T* tau, T* work, dim lwork,
                   int* info) {
  WITH_WORKSPACE(
      CALL(larger(*m, *n), orgqr, m, n, k, a, leading(lda), tau, space.data, &space.size, info));
}

void LAPACK(orglq)(dim m, dim n, dim k, T* a, dim lda, const T* tau, T* work, dim lwork,
                   int* info) {
  WITH_WORKSPACE(
      CALL(larger(*m, *n), orglq, m, n, k, a, leading(lda), tau, space.data, &space.size, info));
}

void LAPACK(gels)(flag trans, dim m, dim n, dim nrhs, T* a, dim lda, T* b, dim ldb, T* work,
                  dim lwork, int* info) {
  WITH_WORKSPACE(CALL(larger(*m, *n), gels, trans, m, n, nrhs, a, leading(lda), b, leading(ldb),
                      space.data, &space.size, info, ONE_LETTER));
}
