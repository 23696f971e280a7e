#include <string.h>

#include "library.h"
#include "real.h"

#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)
#define BIND_CBLAS(name) bind(&real.name, "cblas_" TEXT(PRECISION) #name)
#define BIND_LAPACK(name) bind(&real.name, TEXT(PRECISION) #name "_")

struct routines real;

static void bind(void* slot, const char* name) {
  const routine found = library_require(name);
  memcpy(slot, &found, sizeof found);
}

void PRIVATE(bind)(void) {
  BIND_CBLAS(dot);
  BIND_CBLAS(axpy);
  BIND_CBLAS(ger);
  BIND_CBLAS(gemv);
  BIND_CBLAS(gemm);
#ifdef PRODUCTS_ON_TEAM
  /* From OpenBLAS 0.3.28 on. */
  if (library_find("cblas_" TEXT(PRECISION) "gemm_batch")) BIND_CBLAS(gemm_batch);
#endif
  BIND_CBLAS(syrk);
  BIND_CBLAS(trmm);
  BIND_CBLAS(trsm);
  if (mxblas_has_batch()) {
    BIND_CBLAS(gemm_batch_strided);
    BIND_CBLAS(trsm_batch_strided);
  }
  BIND_LAPACK(potrf);
  BIND_LAPACK(potri);
  BIND_LAPACK(posv);
  BIND_LAPACK(trtri);
  BIND_LAPACK(getrf);
  BIND_LAPACK(getrs);
  BIND_LAPACK(gesv);
  BIND_LAPACK(getri);
  BIND_LAPACK(geqrf);
  BIND_LAPACK(gelqf);
  BIND_LAPACK(orgqr);
  BIND_LAPACK(orglq);
  BIND_LAPACK(gels);
  BIND_LAPACK(syevd);
  BIND_LAPACK(geev);
  BIND_LAPACK(gesvd);
  BIND_LAPACK(gesdd);
}
