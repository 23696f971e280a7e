/* The wheel's potrf rejects only a pivot <= 0, so NaN flows into that matrix's factor and the rest
 * of the batch survives. MKL and Accelerate reject a NaN pivot too. Here the library factors the
 * finite blocks, and the pivots between them are taken by hand. */
#include "nonfinite.h"

/* Given the factor of the leading k x k block, finishes its panel and updates the rest. */
static void eliminate(flag uplo, int n, int k, T* a, int lda) {
  /* An upper triangle read row by row is a lower one. */
  const int layout = is(uplo, 'U') ? MXBLAS_ROW_MAJOR : MXBLAS_COL_MAJOR;
  T* panel = a + (is(uplo, 'U') ? (ptrdiff_t)k * lda : k);
  T* rest = a + (ptrdiff_t)k * lda + k;
  CBLAS(trsm)(layout, MXBLAS_RIGHT, MXBLAS_LOWER, MXBLAS_TRANS, MXBLAS_NON_UNIT, n - k, k, 1, a,
              lda, panel, lda);
  CBLAS(syrk)(layout, MXBLAS_LOWER, MXBLAS_NO_TRANS, n - k, k, -1, panel, lda, 1, rest, lda);
}

static void fill_triangle(flag uplo, int n, T* a, int lda, T value) {
  for (int j = 0; j < n; ++j) {
    T* column = a + (ptrdiff_t)j * lda;
    fill(is(uplo, 'U') ? j + 1 : n - j, 1, is(uplo, 'U') ? column : column + j, lda, value);
  }
}

void LAPACK(potrf)(flag uplo, dim n, T* a, dim lda, int* info) {
  *info = 0;
  for (int done = 0; done < *n;) {
    T* block = a + (ptrdiff_t)done * *lda + done;
    const int left = *n - done;
    int order = finite_order(uplo, left, block, *lda);
    if (order > 0) {
      CALL(order, potrf, uplo, &order, block, lda, info, ONE_LETTER);
    } else if (isnan(*block)) {
      fill_triangle(uplo, left, block, *lda, (T)NAN);
      return;
    } else {
      /* An infinite pivot is its own square root. */
      order = 1;
      *info = *block < 0;
    }
    if (*info > 0) *info += done;
    if (*info != 0 || order == left) return;
    eliminate(uplo, left, order, block, *lda);
    done += order;
  }
}
