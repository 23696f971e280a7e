#include "runtime/team.h"

#include <omp.h>
#include <pthread.h>

namespace kernels {
namespace {

// GNU OpenMP's workers do not survive fork, and the thread that forked would wait for them.
thread_local bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int available_threads() { return forked || omp_in_parallel() ? 1 : omp_get_max_threads(); }

bool is_in_team() { return omp_in_parallel(); }

void gather_team(int members, MemberBody body, void* closure) {
#pragma omp parallel num_threads(members)
  body(closure, omp_get_thread_num());
}

}  // namespace kernels
