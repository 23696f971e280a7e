// The runtime's loops, for bodies that can fail and that may call the BLAS.
#pragma once

#include <mxnet-blas/bridge.h>

#include <mutex>

#include "problems.h"
#include "runtime/parallel.h"

namespace batched_linalg {

using kernels::available_threads;
using kernels::parallel_for;

// As parallel_for, but returns the least of the body's results.
template <class Body>
Index parallel_min(Index count, Index cost, Index granule, const Body& body) {
  std::mutex mutex;
  Index least = kNoFailure;
  parallel_for(count, cost, granule, [&](Index begin, Index end) {
    const Index result = body(begin, end);
    if (result == kNoFailure) return;
    const std::lock_guard lock(mutex);
    if (result < least) least = result;
  });
  return least;
}

inline Failure to_failure(Index first) { return first == kNoFailure ? Failure() : first; }

// Inside a parallel loop, keeps the BLAS on the calling thread while it lives. Products need none.
class SerialBlas {
 public:
  SerialBlas() : saved_(in_loop_ ? mxblas_serial_begin() : 0) {}
  SerialBlas(const SerialBlas&) = delete;
  ~SerialBlas() {
    if (in_loop_) mxblas_serial_end(saved_);
  }

 private:
  const bool in_loop_ = kernels::is_in_team();
  const int saved_;
};

}  // namespace batched_linalg
