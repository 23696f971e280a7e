/* The engine sizes some workspaces by rules of thumb that only its own LAPACK accepted, and reads
 * others from a float that may have been rounded down. So the bridge asks the library every time.
 */
#ifndef MXNET_BLAS_WORKSPACE_H
#define MXNET_BLAS_WORKSPACE_H

#include <float.h>
#include <limits.h>
#include <stdlib.h>

#include "real.h"

enum { QUERY = -1, OUT_OF_MEMORY = -1010 /* as in LAPACKE */ };

struct workspace {
  T* data;
  int size;
  T wanted;
  T* allocated;
};

/* Moves from the size query to the real call. Returns 0 when no further call is due. */
static inline int next_call(struct workspace* space, T* work, int lwork, int* info) {
  if (space->size != QUERY) {
    free(space->allocated);
    return 0;
  }
  if (*info != 0) return 0;
  const double rounded_up = (double)space->wanted * (1 + (double)FLT_EPSILON);
  const int size = rounded_up < 1 ? 1 : rounded_up < INT_MAX ? (int)rounded_up : INT_MAX;
  if (lwork == QUERY) {
    *work = (T)size;
    return 0;
  }
  if (lwork < size) work = space->allocated = (T*)malloc((size_t)size * sizeof(T));
  if (!work) {
    *info = OUT_OF_MEMORY;
    return 0;
  }
  space->data = work;
  space->size = size;
  return 1;
}

/* Makes `call`, which passes space.data and &space.size, first as a query and then in earnest.
 * `work`, `lwork` and `info` are the enclosing routine's arguments. */
#define WITH_WORKSPACE(call)                         \
  do {                                               \
    struct workspace space = {NULL, QUERY, 1, NULL}; \
    space.data = &space.wanted;                      \
    do {                                             \
      call;                                          \
    } while (next_call(&space, work, *lwork, info)); \
  } while (0)

#endif /* MXNET_BLAS_WORKSPACE_H */
