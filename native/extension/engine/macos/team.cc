// Runs the kernels' loops on Grand Central Dispatch, so that the process needs no OpenMP runtime.
#include "runtime/team.h"

#include <dispatch/dispatch.h>
#include <pthread.h>
#include <sys/sysctl.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace kernels {
namespace {

int wanted_threads() {
  int cores = 1;
  std::size_t size = sizeof cores;
  sysctlbyname("hw.physicalcpu", &cores, &size, nullptr, 0);
  const char* setting = std::getenv("OMP_NUM_THREADS");
  return std::max(1, setting ? std::atoi(setting) : cores);
}

int threads = wanted_threads();
// Dispatch does not survive a fork.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { threads = 1; });

thread_local bool is_member = false;

}  // namespace

bool is_in_team() { return is_member; }

int available_threads() { return is_member ? 1 : threads; }

void gather_team(int members, MemberBody body, void* closure) {
  std::pair job(body, closure);
  dispatch_apply_f(members, dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_DEFAULT, 0), &job,
                   [](void* given, std::size_t member) {
                     const auto [run, with] = *static_cast<decltype(job)*>(given);
                     is_member = true;
                     run(with, member);
                     is_member = false;
                   });
}

}  // namespace kernels
