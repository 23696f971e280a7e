// Makes every read of a failed result raise. By itself the engine raises an error once, and then
// hands out whatever the memory of the failed and the skipped results happens to hold.
#pragma once

#include <dmlc/logging.h>

#include <string>

#include "abi/threaded_engine.h"
#include "feature.h"

namespace extension {

// Only errors of this class last. Those of other operators behave as they always did.
struct LastingError : dmlc::Error {
  explicit LastingError(const std::string& message);
};

// An operation lists a variable that it reads and writes as a write alone, and temporary space as
// if it were an array. One of these lives while a call is pushed, to tell them apart.
struct Invocation {
  Invocation(const nnvm::Op* called, const abi::ArrayPointers& in, const abi::ArrayPointers& out);
  Invocation(const Invocation&) = delete;
  ~Invocation();

  const nnvm::Op* op;
  const abi::ArrayPointers &inputs, &outputs;
  const Invocation* outer;
};

Changes prepare_lasting_errors();

}  // namespace extension
