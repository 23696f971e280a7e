#include <stdio.h>
#ifdef __linux__
#include <omp.h>
#include <pthread.h>
#endif

#include "bridge.h"
#include "library.h"

typedef const char* (*text_routine)(void);

enum { PARALLEL_BY_OPENMP = 2 };

static char version[32];
static int uses_openmp;
static int (*get_threads)(void);
static void (*set_threads)(int);

#ifdef __linux__
/* OpenBLAS keeps OpenMP locks for good. To LLVM's runtime a lock is an index into a table that it
 * empties in a forked child, where the next threaded GEMM, even NumPy's, then crashes. Making new
 * locks fills those indices again. Each generation also covers the locks made after its parent's.
 */
static void revive_locks(void) {
  enum { LOCKS_PER_GENERATION = 64 };
  static int count;
  count += LOCKS_PER_GENERATION;
  for (int i = 0; i < count; ++i) {
    omp_lock_t lock;
    omp_init_lock(&lock);
  }
}

__attribute__((constructor)) static void prepare_for_fork(void) {
  /* This starts the runtime, so that its own handler runs before ours. */
  omp_set_num_threads(omp_get_max_threads());
  pthread_atfork(NULL, NULL, revive_locks);
}
#endif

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
/* The OpenMP build follows the calling thread's limit; its own count is that of its last call. */
int mxblas_threads(void) { return uses_openmp ? omp_get_max_threads() : get_threads(); }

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

int mxblas_serial_begin(void) { return 0; }

void mxblas_serial_end(int saved) { (void)saved; }
#endif
