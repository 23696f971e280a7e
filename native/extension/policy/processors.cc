#include "policy/processors.h"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <string>
#include <vector>

namespace extension {
namespace {

std::vector<int> allowed_processors() {
  std::vector<int> processors;
  // If OpenMP pins threads, this one's mask holds only its own place.
  for (int place = 0; omp_get_proc_bind() && place < omp_get_num_places(); ++place) {
    const size_t known = processors.size();
    processors.resize(known + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data() + known);
  }
  cpu_set_t mask;
  if (!processors.empty() || sched_getaffinity(0, sizeof(mask), &mask) != 0) return processors;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) processors.push_back(cpu);
  }
  return processors;
}

int allowed_cores() {
  std::set<std::string> cores;
  for (const int cpu : allowed_processors()) {
    std::ifstream file("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                       "/topology/thread_siblings_list");
    std::string siblings;
    if (!(file >> siblings)) return 0;
    cores.insert(siblings);
  }
  return cores.size();
}

// In processors. A group with no quota says "max" in version 2, and -1 in version 1.
double quota_of(const std::string& folder) {
  double quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

// The least quota of the process's groups and their ancestors. A container sees its own as the
// root.
double cgroup_quota() {
  double least = HUGE_VAL;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == path.npos) continue;
    // Version 1 links this name to the folder, however that orders its controllers.
    const std::string root = controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    for (size_t end = path.size(); end != path.npos;
         end = end ? path.rfind('/', end - 1) : path.npos) {
      least = std::min(least, quota_of(root + path.substr(0, end)));
    }
  }
  return least;
}

}  // namespace

int usable_cores() { return std::min<double>(allowed_cores(), std::ceil(cgroup_quota())); }

}  // namespace extension
