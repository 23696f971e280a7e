// How many threads the engine uses, and how they wait. The user's own settings always win.
#pragma once

#include "feature.h"
#include "runtime/index.h"

namespace extension {

// `sees_activity` says whether anything reports to policy/activity.h.
Changes prepare_threads(bool sees_activity);

// While one lives, the stock loops of an operator on few elements stay on the calling thread.
class StockLoops {
 public:
  explicit StockLoops(kernels::Index elements);
  StockLoops(const StockLoops&) = delete;
  ~StockLoops();

 private:
  bool outer_were_small_;
};

// While one lives, this thread's team stays awake through a graph's serial steps, and between
// calls.
class AwakeTeam {
 public:
  AwakeTeam();
  AwakeTeam(const AwakeTeam&) = delete;
  ~AwakeTeam();
};

// While one lives, the calling thread's loops have as many threads as a worker's, which wait alike.
class WorkersSettings {
 public:
  // GNU's threads would spin for long, and hang the caller's own loops after a fork.
  static bool can_be_lent();

  WorkersSettings();
  WorkersSettings(const WorkersSettings&) = delete;
  ~WorkersSettings();

 private:
  int own_threads_, own_spin_time_;
};

}  // namespace extension
