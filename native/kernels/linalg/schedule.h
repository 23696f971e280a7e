#pragma once

#include "problems.h"

namespace batched_linalg {

// Chooses a method and threads for a whole batch, and runs it.
template <class Problem>
Failure schedule(const Problem& problem, Index batch);

}  // namespace batched_linalg
