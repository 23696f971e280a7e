#include "runtime/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/patience.h"

namespace kernels {
namespace {

// More ranges than threads, so that one that starts late or is preempted holds up no other.
constexpr Index kRangesPerThread = 8;
constexpr double kShortLoop = 100;
constexpr std::chrono::microseconds kBetweenCalls{120}, kRivalsTurn{300};

struct alignas(64) Share {
  std::atomic<Index> ranges_taken{0};
};

std::atomic<Patience::Clock::time_point> last_queueing{Patience::Clock::time_point()};
std::atomic<std::thread::id> last_queuer;

bool has_rival(Patience::Clock::time_point now, std::chrono::microseconds lately) {
  return last_queuer != std::this_thread::get_id() && now - last_queueing.load() < lately;
}

}  // namespace

void note_queueing() {
  last_queuer.store(std::this_thread::get_id(), std::memory_order_relaxed);
  last_queueing.store(Patience::Clock::now(), std::memory_order_relaxed);
}

void run_on_team(Index count, Index granule, double most_threads, RangeBody body,
                 const void* closure) {
  const Index granules = (count + granule - 1) / granule;
  int threads = std::min<double>({most_threads, double(granules), 1. * available_threads()});
  if (threads <= 1) return body(closure, 0, count);
  thread_local Patience patience;
  const auto began = Patience::Clock::now();
  // A short loop would end before a member got the core that the rival has.
  if (most_threads < kShortLoop && has_rival(began, kRivalsTurn)) {
    threads = std::min(threads, available_threads() - 1);
  }
  if (threads <= 1 || patience.is_spent(began, most_threads)) return body(closure, 0, count);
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
  // A wait for our own caller says nothing of other programs.
  if (has_rival(began, kBetweenCalls)) return;
  patience.note_loop(threads, most_threads, began, worked, Patience::Clock::now());
}

}  // namespace kernels
