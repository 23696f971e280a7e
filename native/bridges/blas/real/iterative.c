/* Eigenvalues and singular values. On NaN or Inf, libraries variously spin for ever, print errors,
 * fail the whole batch or return finite nonsense. Here such a matrix gives NaN, at once. */
#include "nonfinite.h"
#include "workspace.h"

static void poison(int m, int n, T* a, int lda) { fill(m, n, a, lda, (T)NAN); }

/* The outputs of gesvd for its options `jobu` and `jobvt`. */
static void poison_svd(flag jobu, flag jobvt, int m, int n, T* a, int lda, T* s, T* u, int ldu,
                       T* vt, int ldvt) {
  const int rank = smaller(m, n);
  poison(m, n, a, lda);
  poison(rank, 1, s, rank);
  if (is(jobu, 'A') || is(jobu, 'S')) poison(m, is(jobu, 'A') ? m : rank, u, ldu);
  if (is(jobvt, 'A') || is(jobvt, 'S')) poison(is(jobvt, 'A') ? n : rank, n, vt, ldvt);
}

void LAPACK(syevd)(flag jobz, flag uplo, dim n, T* a, dim lda, T* w, T* work, dim lwork, int* iwork,
                   dim liwork, int* info) {
  *info = 0;
  if (*lwork == QUERY || *liwork == QUERY) {
    const int query = QUERY;
    CALL(*n, syevd, jobz, uplo, n, a, leading(lda), w, work, &query, iwork, &query, info,
         ONE_LETTER, ONE_LETTER);
    return;
  }
  if (finite_order(uplo, *n, a, *lda) < *n) {
    if (is(jobz, 'V')) poison(*n, *n, a, *lda);
    poison(*n, 1, w, *n);
    return;
  }
  int wanted = 1;
  T ignored;
  const int query = QUERY;
  CALL(*n, syevd, jobz, uplo, n, a, leading(lda), w, &ignored, &query, &wanted, &query, info,
       ONE_LETTER, ONE_LETTER);
  if (*info != 0) return;
  int* integers = *liwork < wanted ? (int*)malloc((size_t)wanted * sizeof(int)) : iwork;
  if (!integers) {
    *info = OUT_OF_MEMORY;
    return;
  }
  WITH_WORKSPACE(CALL(*n, syevd, jobz, uplo, n, a, leading(lda), w, space.data, &space.size,
                      integers, &wanted, info, ONE_LETTER, ONE_LETTER));
  if (integers != iwork) free(integers);
}

void LAPACK(geev)(flag jobvl, flag jobvr, dim n, T* a, dim lda, T* wr, T* wi, T* vl, dim ldvl,
                  T* vr, dim ldvr, T* work, dim lwork, int* info) {
  if (*lwork != QUERY && !matrix_is_finite(*n, *n, a, *lda)) {
    poison(*n, 1, wr, *n);
    /* Anything but 0 would announce a complex pair, and send the caller to the next column. */
    fill(*n, 1, wi, *n, 0);
    if (is(jobvl, 'V')) poison(*n, *n, vl, *ldvl);
    if (is(jobvr, 'V')) poison(*n, *n, vr, *ldvr);
    *info = 0;
    return;
  }
  WITH_WORKSPACE(CALL(*n, geev, jobvl, jobvr, n, a, leading(lda), wr, wi, vl, leading(ldvl), vr,
                      leading(ldvr), space.data, &space.size, info, ONE_LETTER, ONE_LETTER));
}

void LAPACK(gesvd)(flag jobu, flag jobvt, dim m, dim n, T* a, dim lda, T* s, T* u, dim ldu, T* vt,
                   dim ldvt, T* work, dim lwork, int* info) {
  if (*lwork != QUERY && !matrix_is_finite(*m, *n, a, *lda)) {
    poison_svd(jobu, jobvt, *m, *n, a, *lda, s, u, *ldu, vt, *ldvt);
    *info = 0;
    return;
  }
  WITH_WORKSPACE(CALL(larger(*m, *n), gesvd, jobu, jobvt, m, n, a, leading(lda), s, u, leading(ldu),
                      vt, leading(ldvt), space.data, &space.size, info, ONE_LETTER, ONE_LETTER));
}

void LAPACK(gesdd)(flag jobz, dim m, dim n, T* a, dim lda, T* s, T* u, dim ldu, T* vt, dim ldvt,
                   T* work, dim lwork, int* iwork, int* info) {
  if (*lwork != QUERY && !matrix_is_finite(*m, *n, a, *lda)) {
    /* Option O puts the larger factor in `a`, and all of the other in its own array. */
    flag jobu = is(jobz, 'O') && *m < *n ? "A" : jobz;
    flag jobvt = is(jobz, 'O') && *m >= *n ? "A" : jobz;
    poison_svd(jobu, jobvt, *m, *n, a, *lda, s, u, *ldu, vt, *ldvt);
    *info = 0;
    return;
  }
  WITH_WORKSPACE(CALL(larger(*m, *n), gesdd, jobz, m, n, a, leading(lda), s, u, leading(ldu), vt,
                      leading(ldvt), space.data, &space.size, iwork, info, ONE_LETTER));
}
