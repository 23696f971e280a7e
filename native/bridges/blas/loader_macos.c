/* Finds the BLAS library that the bridge was linked to. */
#include <dlfcn.h>

#include "bridge.h"
#include "library.h"

/* The one import from the BLAS: it makes dyld bring the library, and tells which one that is. */
void ilaver_(int* major, int* minor, int* patch);

static void* library;
static const char* path;

/* dlsym also searches what an image depends on, so Accelerate's LAPACK leads to its BLAS. */
routine library_find(const char* name) { return (routine)dlsym(library, name); }

const char* mxblas_path(void) { return path; }

__attribute__((constructor)) static void load(void) {
  Dl_info linked;
  dladdr((void*)ilaver_, &linked);
  path = linked.dli_fname;
  library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  bind_library();
}
