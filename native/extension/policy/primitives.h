// The primitives that oneDNN makes for each layer and shape, and that the engine's threads cache.
#pragma once

#include <exception>

#include "feature.h"
#include "platform.h"

namespace extension {

Changes prepare_primitive_caches();

// oneDNN shares out any primitive, however small. While one of these lives it does not, if `work`,
// in elements, is little. LLVM's runtime then disbands the team, and the next loop takes some
// microseconds to gather it again.
class FewThreads {
 public:
  explicit FewThreads(double work);
  FewThreads(const FewThreads&) = delete;
  ~FewThreads();

 private:
  int own_threads_ = 0;
};

// Lives while a stock operator may use oneDNN. A primitive has scratch memory only for the threads
// that it was made for, so the operator sees only the caches of the present number of threads.
class Primitives {
 public:
  Primitives(const abi::Op* op, const abi::Arrays& inputs, double work);
  ~Primitives();

 private:
  const FewThreads threads_;
  const abi::Op* const op_;
  const abi::Arrays& inputs_;
  const int earlier_errors_ = std::uncaught_exceptions();
};

}  // namespace extension
