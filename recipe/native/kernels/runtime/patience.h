// Where the cores are shared, a member of the team may wait milliseconds for its turn, and no loop
// can end without it. After such a stall, loops keep to the calling thread for a while.
#pragma once

#include <algorithm>
#include <chrono>

namespace kernels {

class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  bool is_spent(Clock::time_point now) const { return now < alone_until_; }

  // The calling thread ran out of work at `worked`. A stall counts if it cost more than the team
  // saved.
  void note_loop(int threads, Clock::time_point began, Clock::time_point worked,
                 Clock::time_point ended) {
    const Clock::duration wait = ended - worked;
    if (wait < std::max(kShortestStall, (threads - 1) * (worked - began))) return;
    alone_until_ = ended + kStallsPerRest * std::min(wait, kLongestTurn);
  }

 private:
  static constexpr Clock::duration kShortestStall = std::chrono::microseconds(700),
                                   kLongestTurn = std::chrono::milliseconds(10);
  static constexpr int kStallsPerRest = 10;

  Clock::time_point alone_until_;
};

}  // namespace kernels
