#pragma once

namespace extension {

// The physical cores that the process may run on, or fewer under a cgroup's CPU quota. 0 if the
// system does not say.
int usable_cores();

}  // namespace extension
