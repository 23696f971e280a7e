#include "policy/processors.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <string>

namespace extension {
namespace {

int allowed_cores() {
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
    for (size_t end = path.size(); end != path.npos;
         end = end ? path.rfind('/', end - 1) : path.npos) {
      least = std::min(least, quota_of("/sys/fs/cgroup/" + controllers + path.substr(0, end)));
    }
  }
  return least;
}

}  // namespace

int usable_cores() { return std::min<double>(allowed_cores(), std::ceil(cgroup_quota())); }

}  // namespace extension
