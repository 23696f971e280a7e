#include <stdio.h>
#include <stdlib.h>

#include "bridge.h"
#include "library.h"

/* MKLVersion of mkl_types.h. Before MKL 2025, `patch` was padding. */
struct version {
  int major, minor, update, patch;
  const char *status, *build, *processor, *platform;
};

typedef int (*setter)(int);

static setter set_local_threads;

void bind_implementation(void) {
  set_local_threads = (setter)library_require("MKL_Set_Num_Threads_Local");
#ifdef __linux__
  /* The GNU layer shares the engine's OpenMP runtime, whichever library answers to libgomp.so.1.
   * Both calls do nothing once MKL has been used. */
  enum { INTERFACE_LP64 = 0, THREADING_GNU = 3 };
  ((setter)library_require("MKL_Set_Interface_Layer"))(INTERFACE_LP64);
  if (!getenv("MKL_THREADING_LAYER")) {
    ((setter)library_require("MKL_Set_Threading_Layer"))(THREADING_GNU);
  }
#endif
}

static struct version get_version(void) {
  struct version version = {0};
  ((void (*)(struct version*))library_require("MKL_Get_Version"))(&version);
  return version;
}

const char* mxblas_name(void) { return "mkl"; }

const char* mxblas_version(void) {
  static char text[48];
  const struct version version = get_version();
  snprintf(text, sizeof text, "%d.%d", version.major, version.update);
  return text;
}

const char* mxblas_kernel(void) { return get_version().processor; }

int mxblas_threads(void) { return ((int (*)(void))library_require("MKL_Get_Max_Threads"))(); }

int mxblas_has_batch(void) { return 1; }

int mxblas_serial_begin(void) { return set_local_threads(1); }

void mxblas_serial_end(int saved) { set_local_threads(saved); }
