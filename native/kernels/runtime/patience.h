// No loop can end without every member of its team. Where the cores are shared, one may wait
// milliseconds for its turn. Where waking takes longer than threads spin, each falls asleep waiting
// for the other, loop after loop. After either, loops keep to the calling thread for a while.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace kernels {

class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  // `size` is a loop's work, in any unit.
  bool is_spent(Clock::time_point now, double size) const {
    return now < alone_until_ && size <= largest_alone_;
  }

  // The caller ran out of work at `worked`. A wait counts if it cost more than the team saved.
  void note_loop(int threads, double size, Clock::time_point began, Clock::time_point worked,
                 Clock::time_point ended) {
    const Clock::duration wait = ended - worked;
    const bool was_late = std::exchange(is_late_, false);
    if (wait < std::max(kShortestWaking, (threads - 1) * (worked - began))) return;
    // One waking is what a team costs after any pause.
    is_late_ = wait < kShortestStall && !was_late;
    if (is_late_) return;
    largest_alone_ = wait < kShortestStall ? size : HUGE_VAL;
    alone_until_ = ended + kWaitsPerRest * std::min(wait, kLongestTurn);
  }

 private:
  static constexpr Clock::duration kShortestWaking = std::chrono::microseconds(50),
                                   kShortestStall = std::chrono::microseconds(700),
                                   kLongestTurn = std::chrono::milliseconds(10);
  static constexpr int kWaitsPerRest = 10;

  Clock::time_point alone_until_;
  double largest_alone_ = 0;
  bool is_late_ = false;
};

}  // namespace kernels
