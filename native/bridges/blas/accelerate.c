#include <stdio.h>

#include "bridge.h"
#include "library.h"

static char version[48];

/* Accelerate is versioned with macOS, so the version of its LAPACK has to do. */
void bind_implementation(void) {
  int major, minor, patch;
  ((void (*)(int*, int*, int*))library_require("ilaver_"))(&major, &minor, &patch);
  snprintf(version, sizeof version, "LAPACK %d.%d.%d", major, minor, patch);
}

const char* mxblas_name(void) { return "accelerate"; }

const char* mxblas_version(void) { return version; }

const char* mxblas_kernel(void) { return "chosen by macOS"; }

int mxblas_threads(void) { return 0; }

int mxblas_has_batch(void) { return 0; }

int mxblas_serial_begin(void) { return 0; }

void mxblas_serial_end(int saved) { (void)saved; }
