// How many threads the engine uses, and how they wait. The user's own settings always win.
#pragma once

#include "feature.h"
#include "runtime/index.h"

namespace extension {

Changes prepare_threads();

// While one lives, the stock loops of an operator on few elements stay on the calling thread.
class StockLoops {
 public:
  explicit StockLoops(kernels::Index elements);
  StockLoops(const StockLoops&) = delete;
  ~StockLoops();

 private:
  bool outer_were_small_;
};

}  // namespace extension
