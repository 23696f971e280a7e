#include "policy/scheduling.h"

#include <unordered_map>
#include <utility>

#include "policy/activity.h"
#include "runtime/parallel.h"

namespace extension {
namespace {

// Too few for any kernel to start threads.
constexpr Index kFewElements = 4096;
// A few milliseconds of work. Longer calls repay the hand-over, and leave the caller free.
constexpr double kMostWork = 1 << 23;
// A whole graph is mostly read at once, and a worker's team would have to wake for it too.
constexpr double kMostGraphWork = 1 << 27;
// In a long graph of operators that keep to one thread, a worker computes while the caller queues.
constexpr Index kFewCalls = 8, kElementsForThreads = 1 << 16;

// Never destroyed, as operators may be called while the process exits.
auto& quick_operators = *new std::unordered_map<const nnvm::Op*, const Operator*>;

// The calls since this thread's last push.
struct Tally {
  const nnvm::Op* last = nullptr;
  Index calls = 0, elements = 0;
  double work = 0;
  bool is_quick = true;
};
thread_local Tally tally;

bool is_work(const abi::Operation& operation) {
  return !operation.is_wait && operation.property != mxnet::FnProperty::kDeleteVar;
}

Tensor described(const mxnet::NDArray& array) {
  const Shape shape = abi::view_of(array.shape());
  return {shape, nullptr, Type(array.dtype()), shape.extent(0, shape.ndim)};
}

double estimate(const Operator& ours, const abi::Attributes& attributes,
                const abi::ArrayPointers& inputs, const abi::ArrayPointers& outputs) {
  Call call{{}, {}, Keywords(&attributes), nullptr, false, false, nullptr};
  for (const mxnet::NDArray* input : inputs) call.in.push_back(described(*input));
  for (const mxnet::NDArray* output : outputs) call.out.push_back({described(*output), {}});
  return ours.work(call);
}

}  // namespace

void allow_short_calls_at_once(const Treated& treated) {
  quick_operators[treated.op] = &treated.ours;
}

void note_call(const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
               const abi::ArrayPointers& outputs) {
  Tally& mine = tally;
  mine.last = attributes.op;
  ++mine.calls;
  const auto found = quick_operators.find(attributes.op);
  mine.is_quick = mine.is_quick && found != quick_operators.end();
  Index elements = 0;
  for (const abi::ArrayPointers* arrays : {&inputs, &outputs}) {
    for (const mxnet::NDArray* array : *arrays) {
      const Shape shape = abi::view_of(array->shape());
      mine.is_quick =
          mine.is_quick && shape.is_known() && array->storage_type() == mxnet::kDefaultStorage;
      if (!mine.is_quick) return;
      elements += shape.extent(0, shape.ndim);
    }
  }
  mine.elements += elements;
  const bool may_be_long = elements > kFewElements && found->second->work;
  mine.work += std::max<double>(
      elements, may_be_long ? estimate(*found->second, attributes, inputs, outputs) : 0);
}

void note_graph(const nnvm::Op* op, double work) {
  tally = {op, 1, Index(std::min(work, kMostWork)), work * kMostWork / kMostGraphWork, true};
}

thread_local bool WaitToWrite::is_current = false;

PushedOperation::PushedOperation(abi::Operation& operation, mxnet::Context context) {
  if (!is_work(operation)) return;
  kernels::note_queueing();
  const bool is_alone = note_work_queued();
  const Tally pushed = std::exchange(tally, {});
  if (WaitToWrite::is_current && operation.name.empty()) {
    operation.property = mxnet::FnProperty::kAsync;
  }
  if (pushed.calls == 0 || !pushed.is_quick || context.dev_mask() != mxnet::cpu::kDevMask ||
      operation.property != mxnet::FnProperty::kNormal ||
      (operation.name != pushed.last->name && operation.name != abi::kBulkName)) {
    return;
  }
  if (pushed.elements > kFewElements) {
    // Beside other work, the caller's threads would compete with a worker's.
    if (!is_alone || !WorkersSettings::can_be_lent() || pushed.work > kMostWork) return;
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
