// Handing an operation to a worker, and waking the caller afterwards, takes as long as one of our
// operators does on a few hundred thousand values. So a short call runs on the caller's thread, if
// it is ready.
#pragma once

#include <optional>

#include "dispatch/treated.h"
#include "engine/linux/threaded_engine.h"
#include "policy/threads.h"

namespace extension {

void allow_short_calls_at_once(const Treated& treated);

// For each call of an operator, before it is pushed alone or with others.
void note_call(const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
               const abi::ArrayPointers& outputs);

// The same for a whole graph, with its work in elements.
void note_graph(const nnvm::Op* op, double work);

// The engine waits to write by pushing an empty operation. While one lives, that needs no worker.
struct WaitToWrite {
  WaitToWrite() { is_current = true; }
  ~WaitToWrite() { is_current = false; }

  static thread_local bool is_current;
};

// Lives while an operation is pushed, and runs it there if that pays.
class PushedOperation {
 public:
  PushedOperation(abi::Operation& operation, mxnet::Context context);

 private:
  std::optional<WorkersSettings> settings_;
};

void note_completion(const abi::Operation& operation);

}  // namespace extension
