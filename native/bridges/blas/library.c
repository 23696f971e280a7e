#include "library.h"

#include <stdio.h>
#include <stdlib.h>

#include "bridge.h"

routine library_require(const char* name) {
  routine found = library_find(name);
  if (!found) {
    fprintf(stderr, "libmxnet-blas: %s has no routine %s\n", mxblas_path(), name);
    abort();
  }
  return found;
}

void bind_library(void) {
  bind_implementation();
  bind_complex();
  bind_s();
  bind_d();
}
