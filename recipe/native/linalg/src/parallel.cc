#include "parallel.h"

#include <mxnet-blas/bridge.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace batched_linalg {
namespace {

// Below this many elements, waking another thread takes longer than the work.
constexpr double kWorkPerThread = 16384;
// More ranges than threads, so that one that starts late or is preempted holds up no other.
constexpr Index kRangesPerThread = 8;

// GNU OpenMP's workers do not survive fork, and the thread that forked would wait for them.
thread_local bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int available_threads() { return forked || omp_in_parallel() ? 1 : omp_get_max_threads(); }

Index parallel_min(Index count, Index cost, Index granule,
                   const std::function<Index(Index, Index)>& body) {
  if (count <= 0) return kNoFailure;
  const Index granules = (count + granule - 1) / granule;
  const double worthwhile = std::min<double>(granules, double(count) * cost / kWorkPerThread);
  const int threads = worthwhile < 2 ? 1 : std::min<double>(worthwhile, available_threads());
  if (threads == 1) return body(0, count);

  const Index step = granule * std::max<Index>(1, granules / (threads * kRangesPerThread));
  std::atomic<Index> next{0};
  std::mutex results;
  Index least = kNoFailure;
  std::exception_ptr error;
#pragma omp parallel num_threads(threads)
  {
    const int blas_threads = mxblas_serial_begin();
    try {
      for (Index begin; (begin = next.fetch_add(step)) < count;) {
        const Index result = body(begin, std::min(begin + step, count));
        if (result == kNoFailure) continue;
        const std::lock_guard lock(results);
        least = std::min(least, result);
      }
    } catch (...) {
      const std::lock_guard lock(results);
      error = std::current_exception();
    }
    mxblas_serial_end(blas_threads);
  }
  if (error) std::rethrow_exception(error);
  return least;
}

void parallel_for(Index count, Index cost, const std::function<void(Index, Index)>& body) {
  parallel_min(count, cost, 1, [&](Index begin, Index end) {
    body(begin, end);
    return kNoFailure;
  });
}

}  // namespace batched_linalg
