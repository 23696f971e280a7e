#include "engine/default_threads.h"

#include <omp.h>
#include <sched.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

namespace mxnet_linalg {

// The leading members of engine::OpenMP, whose header the wheels do not ship.
struct ThreadSettings {
  bool enabled;
  int most_threads;
};
ThreadSettings* thread_settings() asm("_ZN5mxnet6engine6OpenMP3GetEv");

namespace {

// 0 if the system does not say.
int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return 0;
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::ifstream file("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                       "/topology/thread_siblings_list");
    std::string siblings;
    if (!(file >> siblings)) return 0;
    cores.insert(siblings);
  }
  return cores.size();
}

}  // namespace

void use_every_core() {
  if (std::getenv("OMP_NUM_THREADS") || std::getenv("MXNET_OMP_MAX_THREADS")) return;
  const int cores = usable_cores();
  if (cores <= thread_settings()->most_threads) return;
  thread_settings()->most_threads = cores;
  omp_set_num_threads(cores);
}

}  // namespace mxnet_linalg
