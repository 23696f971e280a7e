#include "policy/threads.h"

#include <dlfcn.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "engine/linux/loaded_binary.h"
#include "engine/linux/resources.h"
#include "policy/activity.h"
#include "policy/processors.h"
#include "runtime/parallel.h"

namespace extension {
namespace {

// Read before the engine starts, which lowers it for whatever else this thread runs.
const int limit_of_loading_thread = omp_get_max_threads();

thread_local bool loops_are_small = false;

int threads_for_loop(const abi::ThreadSettings* settings, bool without_reserved) {
  return loops_are_small ? 1 : abi::loop_threads(settings, without_reserved);
}

// Null unless the OpenMP runtime is LLVM's. GNU's takes its settings only as it loads.
template <class Signature>
Signature* llvm_function(const char* name) {
  Dl_info runtime;
  dladdr(reinterpret_cast<void*>(omp_get_max_threads), &runtime);
  return reinterpret_cast<Signature*>(
      dlsym(dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name));
}

// Long enough to bridge the gap between two operators. By default a thread spins for 200 ms, and so
// uses up the turn that it needs for its work whenever the cores are shared.
constexpr int kSpinMicroseconds = 50, kGraphSpinMicroseconds = 600;
void (*set_spin_time)(int);
int (*spin_time)();
bool spins_briefly = false;

void start_brief_spinner(abi::ThreadSettings* settings, bool uses_openmp) {
  abi::start_worker(settings, uses_openmp);
  set_spin_time(kSpinMicroseconds);
}

// A yield pays if a teammate takes the core, but costs the rest of a turn if another program does.
// After losing one, the engine's threads do without for a while. Other libraries' threads spin for
// long and need to yield, so the runtime's own setting for all threads will not do. A thread is
// also late for work while it asks, so one that finds no taker does not ask again at once.
int yield_while_quick() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kSlow{1}, kAbstinence{100};
  static std::atomic<Clock::time_point> next_try{Clock::time_point()};
  constexpr std::chrono::microseconds kUntaken{8}, kPause{40};
  thread_local Clock::time_point own_next_try;
  if (!engine_is_active()) return sched_yield();
  const Clock::time_point began = Clock::now();
  if (began < std::max(own_next_try, next_try.load())) return 0;
  const std::clock_t used_before = std::clock();
  const int result = sched_yield();
  const std::chrono::duration<double> used(double(std::clock() - used_before) / CLOCKS_PER_SEC);
  const Clock::time_point now = Clock::now();
  if (now - began - used > kSlow) next_try = now + kAbstinence;
  if (now - began < kUntaken) own_next_try = now + kPause;
  return result;
}

void add_waiting_policy(Changes& changes, bool sees_activity) {
  const auto set_defaults = llvm_function<void(const char*)>("kmp_set_defaults");
  set_spin_time = llvm_function<void(int)>("kmp_set_blocktime");
  spin_time = llvm_function<int()>("kmp_get_blocktime");
  if (!set_defaults || !set_spin_time || !spin_time) return;
  for (const char* choice : {"KMP_BLOCKTIME", "KMP_LIBRARY", "OMP_WAIT_POLICY"}) {
    if (std::getenv(choice)) return;
  }
  // Other threads keep the usual time: this only makes the runtime count in microseconds.
  changes.push_back([=] { set_defaults("KMP_BLOCKTIME=200000us"); });
  if (!std::getenv("KMP_USE_YIELD")) {
    changes.push_back(sees_activity
                          ? abi::redirect_in(reinterpret_cast<void*>(set_defaults), "sched_yield",
                                             reinterpret_cast<void*>(yield_while_quick))
                          : Change([=] { set_defaults("KMP_USE_YIELD=0"); }));
  }
  changes.push_back([] { spins_briefly = true; });
  changes.push_back(abi::redirect(ENGINE_START_WORKER, abi::start_worker, start_brief_spinner));
}

}  // namespace

Changes prepare_threads(bool sees_activity) {
  Changes changes{abi::redirect(ENGINE_LOOP_THREADS, abi::loop_threads, threads_for_loop)};
  add_waiting_policy(changes, sees_activity);
  if (std::getenv("OMP_NUM_THREADS") || std::getenv("MXNET_OMP_MAX_THREADS")) return changes;
  // On x86 the engine would take half of the logical processors, whether or not they share cores.
  changes.push_back([cores = usable_cores()] {
    if (cores > 0) abi::thread_settings()->most_threads = cores;
    omp_set_num_threads(limit_of_loading_thread);
  });
  return changes;
}

AwakeTeam::AwakeTeam() {
  if (spins_briefly) set_spin_time(kGraphSpinMicroseconds);
}

AwakeTeam::~AwakeTeam() {
  if (spins_briefly) set_spin_time(kSpinMicroseconds);
}

bool WorkersSettings::can_be_lent() { return spin_time != nullptr; }

WorkersSettings::WorkersSettings()
    : own_threads_(omp_get_max_threads()), own_spin_time_(spin_time()) {
  const abi::ThreadSettings* settings = abi::thread_settings();
  omp_set_num_threads(std::max(1, settings->most_threads));
  omp_set_num_threads(abi::loop_threads(settings, /*without_reserved=*/true));
  if (spins_briefly) set_spin_time(kSpinMicroseconds);
}

WorkersSettings::~WorkersSettings() {
  omp_set_num_threads(own_threads_);
  if (spins_briefly) set_spin_time(own_spin_time_);
}

StockLoops::StockLoops(kernels::Index elements)
    : outer_were_small_(std::exchange(loops_are_small, elements < kernels::kWorkPerThread)) {}

StockLoops::~StockLoops() { loops_are_small = outer_were_small_; }

}  // namespace extension
