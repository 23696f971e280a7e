/* The files of this folder are compiled twice: with PRECISION s and T float, then d and double. */
#ifndef MXNET_BLAS_REAL_H
#define MXNET_BLAS_REAL_H

#include <stddef.h>

#include "bridge.h"
#include "call.h"

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define CBLAS(name) JOIN(mxblas_cblas_, PRECISION, name)
#define LAPACK(name) JOIN(mxblas_, PRECISION, name##_)
#define PRIVATE(name) JOIN(name, _, PRECISION)

/* Fortran takes the length of each string as a last argument. */
#define ONE_LETTER ((const void*)1)

typedef const char* flag;
typedef const int* dim;

/* The real library's routines. */
struct routines {
  T (*dot)(int, const T*, int, const T*, int);
  void (*axpy)(int, T, const T*, int, T*, int);
  void (*ger)(int, int, int, T, const T*, int, const T*, int, T*, int);
  void (*gemv)(int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  void (*gemm)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  void (*syrk)(int, int, int, int, int, T, const T*, int, T, T*, int);
  void (*trmm)(int, int, int, int, int, int, int, T, const T*, int, T*, int);
  void (*trsm)(int, int, int, int, int, int, int, T, const T*, int, T*, int);
  void (*gemm_batch_strided)(int, int, int, int, int, int, T, const T*, int, int, const T*, int,
                             int, T, T*, int, int, int);
  void (*trsm_batch_strided)(int, int, int, int, int, int, int, T, const T*, int, int, T*, int, int,
                             int);
  /* Null unless products go to multiply_on_team. */
  void (*gemm_batch)(int, const int*, const int*, const int*, const int*, const int*, const T*,
                     const T**, const int*, const T**, const int*, const T*, T**, const int*, int,
                     const int*);
  routine potrf, potri, posv, trtri, getrf, getrs, gesv, getri, geqrf, gelqf, orgqr, orglq, gels,
      syevd, geev, gesvd, gesdd;
};

#define real PRIVATE(real)
extern struct routines real;

/* The arguments of gemm. */
struct product {
  int layout, transa, transb, m, n, k;
  T alpha;
  const T* a;
  int lda;
  const T* b;
  int ldb;
  T beta;
  T* c;
  int ldc;
};
void PRIVATE(multiply_on_team)(struct product);

/* Calls the library's LAPACK routine `name` on a matrix whose longer side is `order`. */
#define CALL(order, name, ...) \
  call_lapack(order, real.name, (const void* [MOST_ARGUMENTS]){__VA_ARGS__})

/* LAPACK's options are letters of either case. */
static inline int is(flag option, char upper) { return (*option & ~0x20) == upper; }

static inline int larger(int a, int b) { return a > b ? a : b; }

static inline int smaller(int a, int b) { return a < b ? a : b; }

/* The engine passes an empty matrix's width, 0, where libraries demand at least 1. */
static inline dim leading(dim ld) {
  static const int one = 1;
  return *ld == 0 ? &one : ld;
}

#endif /* MXNET_BLAS_REAL_H */
