#include "policy/short_calls.h"

#include <unordered_set>
#include <utility>

#include "call/tensor.h"
#include "policy/activity.h"

namespace extension {
namespace {

// Too few for any kernel to start threads.
constexpr Index kFewElements = 4096;
// A few milliseconds of work. Longer calls repay the hand-over, and leave the caller free.
constexpr Index kMostElements = 1 << 23;
// In a long graph of operators that keep to one thread, a worker computes while the caller queues.
constexpr Index kFewCalls = 8, kElementsForThreads = 1 << 16;

// Never destroyed, as operators may be called while the process exits.
auto& quick_operators = *new std::unordered_set<const nnvm::Op*>;

// The calls since this thread's last push.
struct Tally {
  const nnvm::Op* last = nullptr;
  Index calls = 0, elements = 0;
  bool is_quick = true;
};
thread_local Tally tally;

bool is_work(const abi::Operation& operation) {
  return !operation.is_wait && operation.property != mxnet::FnProperty::kDeleteVar;
}

}  // namespace

void allow_short_calls_at_once(const nnvm::Op* op) { quick_operators.insert(op); }

void note_call(const nnvm::Op* op, const abi::ArrayPointers& inputs,
               const abi::ArrayPointers& outputs) {
  Tally& mine = tally;
  mine.last = op;
  ++mine.calls;
  mine.is_quick = mine.is_quick && quick_operators.count(op) > 0;
  for (const abi::ArrayPointers* arrays : {&inputs, &outputs}) {
    for (const mxnet::NDArray* array : *arrays) {
      const Shape shape{array->shape().begin(), array->shape().ndim()};
      mine.is_quick =
          mine.is_quick && shape.is_known() && array->storage_type() == mxnet::kDefaultStorage;
      if (!mine.is_quick) return;
      mine.elements += shape.extent(0, shape.ndim);
    }
  }
}

PushedOperation::PushedOperation(abi::Operation& operation, mxnet::Context context) {
  if (!is_work(operation)) return;
  const bool is_alone = note_work_queued();
  const Tally pushed = std::exchange(tally, {});
  if (pushed.calls == 0 || !pushed.is_quick || context.dev_mask() != mxnet::cpu::kDevMask ||
      operation.property != mxnet::FnProperty::kNormal ||
      (operation.name != pushed.last->name && operation.name != abi::kBulkName)) {
    return;
  }
  if (pushed.elements > kFewElements) {
    // Beside other work, the caller's threads would compete with a worker's.
    if (!is_alone || !WorkersSettings::can_be_lent() || pushed.elements > kMostElements) return;
    if (pushed.calls > kFewCalls && pushed.elements < pushed.calls * kElementsForThreads) return;
    settings_.emplace();
  }
  // The engine starts an asynchronous operation on the thread that pushes it.
  operation.property = mxnet::FnProperty::kAsync;
}

void note_completion(const abi::Operation& operation) {
  if (is_work(operation)) note_work_done();
}

}  // namespace extension
