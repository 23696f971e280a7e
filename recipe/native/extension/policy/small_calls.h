// Handing an operation to a worker, and waking the caller afterwards, takes several times as long
// as one of our operators does on a few values. Such a call runs on the caller's thread if it is
// ready.
#pragma once

#include "abi/threaded_engine.h"

namespace extension {

void allow_small_calls_at_once(const nnvm::Op* op);

// For the operation of an imperative call, just before it is pushed.
void run_at_once_if_small(abi::Operation& operation, mxnet::Context context, const nnvm::Op* op,
                          const abi::ArrayPointers& inputs, const abi::ArrayPointers& outputs);

}  // namespace extension
