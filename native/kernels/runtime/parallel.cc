#include "runtime/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "runtime/patience.h"

namespace kernels {
namespace {

// More ranges than threads, so that one that starts late or is preempted holds up no other.
constexpr Index kRangesPerThread = 8;

struct alignas(64) Share {
  std::atomic<Index> ranges_taken{0};
};

}  // namespace

void run_on_team(Index count, Index granule, double most_threads, RangeBody body,
                 const void* closure) {
  const Index granules = (count + granule - 1) / granule;
  const int threads = std::min<double>({most_threads, double(granules), 1. * available_threads()});
  if (threads <= 1) return body(closure, 0, count);
  thread_local Patience patience;
  const auto began = Patience::Clock::now();
  if (patience.is_spent(began, most_threads)) return body(closure, 0, count);
  auto worked = began;

  const Index ranges = threads * kRangesPerThread;
  const auto start = [&](Index range) {
    return std::min(count, granules * range / ranges * granule);
  };
  // Starting where the last loop ended finds more of its arrays in the caches.
  thread_local bool was_backwards = false;
  const bool is_backwards = was_backwards = !was_backwards;
  std::vector<Share> shares(threads);
  std::mutex error_mutex;
  std::exception_ptr error;
  auto work = [&](int member) {
    try {
      // Each thread begins with its own share, which an earlier loop may have left in its cache.
      for (int turn = 0; turn < threads; ++turn) {
        const int owner = (member + turn) % threads;
        for (Index taken; (taken = shares[owner].ranges_taken++) < kRangesPerThread;) {
          const Index range =
              owner * kRangesPerThread + (is_backwards ? kRangesPerThread - 1 - taken : taken);
          if (start(range) < start(range + 1)) body(closure, start(range), start(range + 1));
        }
      }
      if (member == 0) worked = Patience::Clock::now();
    } catch (...) {
      const std::lock_guard lock(error_mutex);
      error = std::current_exception();
    }
  };
  gather_team(
      threads, [](void* own, int member) { (*static_cast<decltype(work)*>(own))(member); }, &work);
  if (error) std::rethrow_exception(error);
  patience.note_loop(threads, most_threads, began, worked, Patience::Clock::now());
}

}  // namespace kernels
