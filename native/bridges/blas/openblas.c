#include <stdio.h>
#ifdef __linux__
#include <omp.h>
#include <pthread.h>
#elif defined(_WIN32)
#include <windows.h>
#endif

#include "bridge.h"
#include "library.h"

typedef const char* (*text_routine)(void);

enum { PARALLEL_BY_OPENMP = 2 };

static char version[32];
static int uses_openmp;
static int (*get_threads)(void);
static void (*set_threads)(int);

void bind_implementation(void) {
  uses_openmp = ((int (*)(void))library_require("openblas_get_parallel"))() == PARALLEL_BY_OPENMP;
  get_threads = (int (*)(void))library_require("openblas_get_num_threads");
  set_threads = (void (*)(int))library_require("openblas_set_num_threads");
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

#ifdef __linux__
/* Products follow the calling thread's limit, as all of an OpenMP build does. */
int mxblas_threads(void) { return omp_get_max_threads(); }

/* The pthreads build has one limit for the process, which stays at 1 while any thread wants that.
 */
static void add_serial_threads(int change) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static int serial_threads, usual_limit;
  pthread_mutex_lock(&lock);
  if (serial_threads == 0) {
    usual_limit = get_threads();
    set_threads(1);
  }
  serial_threads += change;
  if (serial_threads == 0) set_threads(usual_limit);
  pthread_mutex_unlock(&lock);
}

int mxblas_serial_begin(void) {
  const int saved = omp_get_max_threads();
  omp_set_num_threads(1);
  if (!uses_openmp) add_serial_threads(1);
  return saved;
}

void mxblas_serial_end(int saved) {
  if (!uses_openmp) add_serial_threads(-1);
  omp_set_num_threads(saved);
}
#else
int mxblas_threads(void) { return get_threads(); }

#ifdef _WIN32
/* This build deadlocks if two threads hand its workers a job at once, so callers take turns. */
static SRWLOCK turn = SRWLOCK_INIT;

int mxblas_serial_begin(void) {
  AcquireSRWLockExclusive(&turn);
  return 0;
}

void mxblas_serial_end(int saved) {
  (void)saved;
  ReleaseSRWLockExclusive(&turn);
}
#else
int mxblas_serial_begin(void) { return 0; }

void mxblas_serial_end(int saved) { (void)saved; }
#endif
#endif
