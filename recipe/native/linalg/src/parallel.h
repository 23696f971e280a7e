#pragma once

#include "problems.h"

namespace batched_linalg {

// How many threads a parallel loop started here could use.
int available_threads();

// As parallel_for, with ranges that start at multiples of `granule`. Returns the least result.
Index parallel_min(Index count, Index cost, Index granule,
                   const std::function<Index(Index, Index)>& body);

inline Failure to_failure(Index first) { return first == kNoFailure ? Failure() : first; }

}  // namespace batched_linalg
