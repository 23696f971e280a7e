#include "policy/activity.h"

#include <atomic>
#include <chrono>

namespace extension {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kAfterglow{1};

std::atomic<long> unfinished{0};
std::atomic<Clock::time_point> active_until{Clock::time_point()};

}  // namespace

bool note_work_queued() { return unfinished++ == 0; }

void note_work_done() {
  active_until.store(Clock::now() + kAfterglow, std::memory_order_relaxed);
  --unfinished;
}

bool engine_is_active() {
  return unfinished > 0 || Clock::now() < active_until.load(std::memory_order_relaxed);
}

}  // namespace extension
