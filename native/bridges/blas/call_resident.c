/* MKL's threaded LAPACK creates OpenMP tasks. LLVM's runtime lets its workers keep memory of the
 * thread that created them, and crashes later if that thread has ended. The engine's threads end at
 * every fork, so these calls run on a thread that never does. */
#include <pthread.h>
#include <semaphore.h>

#include "bridge.h"
#include "call.h"

/* MKL starts to use tasks at an order of a few hundred. */
enum { SMALLEST_ORDER_WITH_TASKS = 128 };

static struct {
  pthread_mutex_t in_use;
  sem_t posted, done;
  int started;
  int threads;
  routine function;
  const void* const* arguments;
} resident;

static void reset(void) {
  pthread_mutex_init(&resident.in_use, NULL);
  sem_init(&resident.posted, 0, 0);
  sem_init(&resident.done, 0, 0);
  resident.started = 0;
}

__attribute__((constructor)) static void prepare(void) {
  reset();
  pthread_atfork(NULL, NULL, reset);
}

static void await(sem_t* event) {
  while (sem_wait(event) != 0) continue; /* A signal interrupted it. */
}

static void* serve(void* unused) {
  int (*set_threads)(int) = (int (*)(int))library_require("MKL_Set_Num_Threads_Local");
  for (;;) {
    await(&resident.posted);
    set_threads(resident.threads);
    apply(resident.function, resident.arguments);
    sem_post(&resident.done);
  }
  return unused;
}

void call_lapack(int order, routine function, const void* const* arguments) {
  const int threads = order < SMALLEST_ORDER_WITH_TASKS ? 1 : mxblas_threads();
  if (threads == 1) {
    apply(function, arguments);
    return;
  }
  pthread_t thread;
  pthread_mutex_lock(&resident.in_use);
  if (!resident.started) resident.started = pthread_create(&thread, NULL, serve, NULL) == 0;
  if (resident.started) {
    resident.threads = threads;
    resident.function = function;
    resident.arguments = arguments;
    sem_post(&resident.posted);
    await(&resident.done);
  } else {
    apply(function, arguments);
  }
  pthread_mutex_unlock(&resident.in_use);
}
