// Loops on the calling thread's team.
#pragma once

#include "runtime/index.h"
#include "runtime/team.h"

namespace kernels {

// Below this many elements, waking another thread takes longer than the work.
constexpr double kWorkPerThread = 16384;

// A thread that queues work for another is its rival for the cores, until it stops to wait.
void note_queueing();

using RangeBody = void (*)(const void* closure, Index begin, Index end);
void run_on_team(Index count, Index granule, double most_threads, RangeBody body,
                 const void* closure);

// Calls body(begin, end) on disjoint ranges that cover [0, count) and start at multiples of
// `granule`, in parallel if that pays. `cost` is the rough number of elements that one item
// touches. The ranges depend on the number of threads, so results must not depend on them. An
// exception from `body` is rethrown, and loops that `body` starts stay on its thread.
template <class Body>
void parallel_for(Index count, Index cost, Index granule, const Body& body) {
  if (count <= 0) return;
  const double worthwhile = double(count) * cost / kWorkPerThread;
  const RangeBody run = [](const void* closure, Index begin, Index end) {
    (*static_cast<const Body*>(closure))(begin, end);
  };
  worthwhile < 2 ? run(&body, 0, count) : run_on_team(count, granule, worthwhile, run, &body);
}

template <class Body>
void parallel_for(Index count, Index cost, const Body& body) {
  parallel_for(count, cost, 1, body);
}

}  // namespace kernels
