#include <stdio.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "bridge.h"
#include "library.h"

typedef const char* (*text_routine)(void);

static char version[32];

void bind_implementation(void) {
  /* The configuration reads "OpenBLAS 0.3.30 DYNAMIC_ARCH ...". */
  sscanf(((text_routine)library_require("openblas_get_config"))(), "OpenBLAS %31s", version);
}

const char* mxblas_name(void) { return "openblas"; }

const char* mxblas_version(void) { return version; }

const char* mxblas_kernel(void) {
  return ((text_routine)library_require("openblas_get_corename"))();
}

/* OpenBLAS's own batched GEMM is a loop too, and it has no batched TRSM. */
int mxblas_has_batch(void) { return 0; }

#ifdef _OPENMP
/* The OpenMP build follows the calling thread's limit; its own count is that of its last call. */
int mxblas_threads(void) { return omp_get_max_threads(); }

int mxblas_serial_begin(void) {
  const int saved = omp_get_max_threads();
  omp_set_num_threads(1);
  return saved;
}

void mxblas_serial_end(int saved) { omp_set_num_threads(saved); }
#else
int mxblas_threads(void) { return ((int (*)(void))library_require("openblas_get_num_threads"))(); }

int mxblas_serial_begin(void) { return 0; }

void mxblas_serial_end(int saved) { (void)saved; }
#endif
