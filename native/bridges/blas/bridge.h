/* The BLAS and LAPACK routines of libmxnet-blas, whichever library is behind it.
 *
 * Each is the standard routine (32-bit integers) under the prefix mxblas_, so that no other BLAS in
 * the process can capture the call. Unlike the standard ones:
 *   - products of empty matrices accept any leading dimension, and k = 0 gives beta * C;
 *   - LAPACK routines take a workspace of any size, and allocate when it is too small;
 *   - iterative routines return at once on non-finite input;
 *   - potrf passes NaN through instead of reporting it as "not positive definite".
 */
#ifndef MXNET_BLAS_BRIDGE_H
#define MXNET_BLAS_BRIDGE_H

#if !defined(_WIN32)
#define MXBLAS_API __attribute__((visibility("default")))
#elif defined(MXBLAS_BUILDING)
#define MXBLAS_API __declspec(dllexport)
#else
#define MXBLAS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The values of CBLAS's enumerations. */
enum {
  MXBLAS_ROW_MAJOR = 101,
  MXBLAS_COL_MAJOR = 102,
  MXBLAS_NO_TRANS = 111,
  MXBLAS_TRANS = 112,
  MXBLAS_UPPER = 121,
  MXBLAS_LOWER = 122,
  MXBLAS_NON_UNIT = 131,
  MXBLAS_UNIT = 132,
  MXBLAS_LEFT = 141,
  MXBLAS_RIGHT = 142
};

/* "openblas", "mkl" or "accelerate". */
MXBLAS_API const char* mxblas_name(void);
/* The file that the loader really bound. */
MXBLAS_API const char* mxblas_path(void);
MXBLAS_API const char* mxblas_version(void);
/* The kernels chosen for this CPU, in the library's own words. */
MXBLAS_API const char* mxblas_kernel(void);
/* Threads that a large call from this thread would use; 0 if the library does not say. */
MXBLAS_API int mxblas_threads(void);

/* Between these two, the calling thread's routines run on that thread alone. Pass the value of the
 * first to the second. With OpenBLAS on Windows, threads take turns instead, so pairs must not nest
 * there. On macOS they do nothing. */
MXBLAS_API int mxblas_serial_begin(void);
MXBLAS_API void mxblas_serial_end(int saved);

/* 1 if the *_batch_strided routines are the library's own, 0 if they loop over the batch. */
MXBLAS_API int mxblas_has_batch(void);

/* p is the routines' precision letter and T their element type. */
#define MXBLAS_DECLARE_CBLAS(p, T)                                                                 \
  MXBLAS_API T mxblas_cblas_##p##dot(int n, const T* x, int incx, const T* y, int incy);           \
  MXBLAS_API void mxblas_cblas_##p##axpy(int n, T alpha, const T* x, int incx, T* y, int incy);    \
  MXBLAS_API void mxblas_cblas_##p##ger(int layout, int m, int n, T alpha, const T* x, int incx,   \
                                        const T* y, int incy, T* a, int lda);                      \
  MXBLAS_API void mxblas_cblas_##p##gemv(int layout, int trans, int m, int n, T alpha, const T* a, \
                                         int lda, const T* x, int incx, T beta, T* y, int incy);   \
  MXBLAS_API void mxblas_cblas_##p##gemm(int layout, int transa, int transb, int m, int n, int k,  \
                                         T alpha, const T* a, int lda, const T* b, int ldb,        \
                                         T beta, T* c, int ldc);                                   \
  MXBLAS_API void mxblas_cblas_##p##syrk(int layout, int uplo, int trans, int n, int k, T alpha,   \
                                         const T* a, int lda, T beta, T* c, int ldc);              \
  MXBLAS_API void mxblas_cblas_##p##trmm(int layout, int side, int uplo, int trans, int diag,      \
                                         int m, int n, T alpha, const T* a, int lda, T* b,         \
                                         int ldb);                                                 \
  MXBLAS_API void mxblas_cblas_##p##trsm(int layout, int side, int uplo, int trans, int diag,      \
                                         int m, int n, T alpha, const T* a, int lda, T* b,         \
                                         int ldb);                                                 \
  MXBLAS_API void mxblas_cblas_##p##gemm_batch_strided(                                            \
      int layout, int transa, int transb, int m, int n, int k, T alpha, const T* a, int lda,       \
      int stridea, const T* b, int ldb, int strideb, T beta, T* c, int ldc, int stridec,           \
      int batch);                                                                                  \
  MXBLAS_API void mxblas_cblas_##p##trsm_batch_strided(                                            \
      int layout, int side, int uplo, int trans, int diag, int m, int n, T alpha, const T* a,      \
      int lda, int stridea, T* b, int ldb, int strideb, int batch);

#define MXBLAS_DECLARE_COMPLEX(p)                                                                  \
  MXBLAS_API void mxblas_cblas_##p##gemm(int layout, int transa, int transb, int m, int n, int k,  \
                                         const void* alpha, const void* a, int lda, const void* b, \
                                         int ldb, const void* beta, void* c, int ldc);

/* Fortran's conventions: column-major, every argument by address, no hidden string lengths. */
#define MXBLAS_DECLARE_LAPACK(p, T)                                                                \
  MXBLAS_API void mxblas_##p##potrf_(const char* uplo, const int* n, T* a, const int* lda,         \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##potri_(const char* uplo, const int* n, T* a, const int* lda,         \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##posv_(const char* uplo, const int* n, const int* nrhs, T* a,         \
                                    const int* lda, T* b, const int* ldb, int* info);              \
  MXBLAS_API void mxblas_##p##trtri_(const char* uplo, const char* diag, const int* n, T* a,       \
                                     const int* lda, int* info);                                   \
  MXBLAS_API void mxblas_##p##getrf_(const int* m, const int* n, T* a, const int* lda, int* ipiv,  \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##getrs_(const char* trans, const int* n, const int* nrhs, const T* a, \
                                     const int* lda, const int* ipiv, T* b, const int* ldb,        \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##gesv_(const int* n, const int* nrhs, T* a, const int* lda,           \
                                    int* ipiv, T* b, const int* ldb, int* info);                   \
  MXBLAS_API void mxblas_##p##getri_(const int* n, T* a, const int* lda, const int* ipiv, T* work, \
                                     const int* lwork, int* info);                                 \
  MXBLAS_API void mxblas_##p##geqrf_(const int* m, const int* n, T* a, const int* lda, T* tau,     \
                                     T* work, const int* lwork, int* info);                        \
  MXBLAS_API void mxblas_##p##gelqf_(const int* m, const int* n, T* a, const int* lda, T* tau,     \
                                     T* work, const int* lwork, int* info);                        \
  MXBLAS_API void mxblas_##p##orgqr_(const int* m, const int* n, const int* k, T* a,               \
                                     const int* lda, const T* tau, T* work, const int* lwork,      \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##orglq_(const int* m, const int* n, const int* k, T* a,               \
                                     const int* lda, const T* tau, T* work, const int* lwork,      \
                                     int* info);                                                   \
  MXBLAS_API void mxblas_##p##gels_(const char* trans, const int* m, const int* n,                 \
                                    const int* nrhs, T* a, const int* lda, T* b, const int* ldb,   \
                                    T* work, const int* lwork, int* info);                         \
  MXBLAS_API void mxblas_##p##syevd_(const char* jobz, const char* uplo, const int* n, T* a,       \
                                     const int* lda, T* w, T* work, const int* lwork, int* iwork,  \
                                     const int* liwork, int* info);                                \
  MXBLAS_API void mxblas_##p##geev_(const char* jobvl, const char* jobvr, const int* n, T* a,      \
                                    const int* lda, T* wr, T* wi, T* vl, const int* ldvl, T* vr,   \
                                    const int* ldvr, T* work, const int* lwork, int* info);        \
  MXBLAS_API void mxblas_##p##gesvd_(                                                              \
      const char* jobu, const char* jobvt, const int* m, const int* n, T* a, const int* lda, T* s, \
      T* u, const int* ldu, T* vt, const int* ldvt, T* work, const int* lwork, int* info);         \
  MXBLAS_API void mxblas_##p##gesdd_(                                                              \
      const char* jobz, const int* m, const int* n, T* a, const int* lda, T* s, T* u,              \
      const int* ldu, T* vt, const int* ldvt, T* work, const int* lwork, int* iwork, int* info);

MXBLAS_DECLARE_CBLAS(s, float)
MXBLAS_DECLARE_CBLAS(d, double)
MXBLAS_DECLARE_COMPLEX(c)
MXBLAS_DECLARE_COMPLEX(z)
MXBLAS_DECLARE_LAPACK(s, float)
MXBLAS_DECLARE_LAPACK(d, double)

#ifdef __cplusplus
}
#endif

#endif /* MXNET_BLAS_BRIDGE_H */
