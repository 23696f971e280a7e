/* Complex GEMM, which only the OpenCV inside the engine calls. */
#include "bridge.h"
#include "library.h"

typedef void (*gemm_routine)(int, int, int, int, int, int, const void*, const void*, int,
                             const void*, int, const void*, void*, int);

static gemm_routine cgemm, zgemm;

void bind_complex(void) {
  cgemm = (gemm_routine)library_require("cblas_cgemm");
  zgemm = (gemm_routine)library_require("cblas_zgemm");
}

void mxblas_cblas_cgemm(int layout, int transa, int transb, int m, int n, int k, const void* alpha,
                        const void* a, int lda, const void* b, int ldb, const void* beta, void* c,
                        int ldc) {
  cgemm(layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

void mxblas_cblas_zgemm(int layout, int transa, int transb, int m, int n, int k, const void* alpha,
                        const void* a, int lda, const void* b, int ldb, const void* beta, void* c,
                        int ldc) {
  zgemm(layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
