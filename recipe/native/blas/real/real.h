/* The files of this folder are compiled twice: with PRECISION s and T float, then d and double. */
#ifndef MXNET_BLAS_REAL_H
#define MXNET_BLAS_REAL_H

#include <stddef.h>

#include "bridge.h"

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define CBLAS(name) JOIN(mxblas_cblas_, PRECISION, name)
#define LAPACK(name) JOIN(mxblas_, PRECISION, name##_)
#define PRIVATE(name) JOIN(name, _, PRECISION)

/* Fortran takes the length of each string as a last argument. */
#define ONE_LETTER ((size_t)1)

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
  void (*potrf)(flag, dim, T*, dim, int*, size_t);
  void (*potri)(flag, dim, T*, dim, int*, size_t);
  void (*posv)(flag, dim, dim, T*, dim, T*, dim, int*, size_t);
  void (*trtri)(flag, flag, dim, T*, dim, int*, size_t, size_t);
  void (*getrf)(dim, dim, T*, dim, int*, int*);
  void (*getrs)(flag, dim, dim, const T*, dim, const int*, T*, dim, int*, size_t);
  void (*gesv)(dim, dim, T*, dim, int*, T*, dim, int*);
  void (*getri)(dim, T*, dim, const int*, T*, dim, int*);
  void (*geqrf)(dim, dim, T*, dim, T*, T*, dim, int*);
  void (*gelqf)(dim, dim, T*, dim, T*, T*, dim, int*);
  void (*orgqr)(dim, dim, dim, T*, dim, const T*, T*, dim, int*);
  void (*orglq)(dim, dim, dim, T*, dim, const T*, T*, dim, int*);
  void (*gels)(flag, dim, dim, dim, T*, dim, T*, dim, T*, dim, int*, size_t);
  void (*syevd)(flag, flag, dim, T*, dim, T*, T*, dim, int*, dim, int*, size_t, size_t);
  void (*geev)(flag, flag, dim, T*, dim, T*, T*, T*, dim, T*, dim, T*, dim, int*, size_t, size_t);
  void (*gesvd)(flag, flag, dim, dim, T*, dim, T*, T*, dim, T*, dim, T*, dim, int*, size_t, size_t);
  void (*gesdd)(flag, dim, dim, T*, dim, T*, T*, dim, T*, dim, T*, dim, int*, int*, size_t);
};

#define real PRIVATE(real)
extern struct routines real;

/* LAPACK's options are letters of either case. */
static inline int is(flag option, char upper) { return (*option & ~0x20) == upper; }

static inline int smaller(int a, int b) { return a < b ? a : b; }

/* The engine passes an empty matrix's width, 0, where libraries demand at least 1. */
static inline dim leading(dim ld) {
  static const int one = 1;
  return *ld == 0 ? &one : ld;
}

#endif /* MXNET_BLAS_REAL_H */
