/* Calling LAPACK, all of whose arguments are the size of a pointer. */
#ifndef MXNET_BLAS_CALL_H
#define MXNET_BLAS_CALL_H

#include "library.h"

enum { MOST_ARGUMENTS = 16 };

/* On our platforms the caller cleans up the stack, so surplus arguments are harmless. */
static inline void apply(routine function, const void* const* a) {
  typedef const void* p;
  ((void (*)(p, p, p, p, p, p, p, p, p, p, p, p, p, p, p, p))function)(
      a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
      a[15]);
}

void call_lapack(int order, routine function, const void* const* arguments);

#endif /* MXNET_BLAS_CALL_H */
