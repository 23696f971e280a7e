#include "policy/small_calls.h"

#include <unordered_set>

#include "call/tensor.h"

namespace extension {
namespace {

// Too few for any kernel to start threads, which would spin as the caller's own do.
constexpr Index kMostElementsAtOnce = 4096;

// Never destroyed, as operators may be called while the process exits.
auto& quick_operators = *new std::unordered_set<const nnvm::Op*>;

}  // namespace

void allow_small_calls_at_once(const nnvm::Op* op) { quick_operators.insert(op); }

void run_at_once_if_small(abi::Operation& operation, mxnet::Context context, const nnvm::Op* op,
                          const abi::ArrayPointers& inputs, const abi::ArrayPointers& outputs) {
  if (context.dev_mask() != mxnet::cpu::kDevMask || quick_operators.count(op) == 0) return;
  Index elements = 0;
  for (const abi::ArrayPointers* arrays : {&inputs, &outputs}) {
    for (const mxnet::NDArray* array : *arrays) {
      const Shape shape{array->shape().begin(), array->shape().ndim()};
      if (!shape.is_known() || array->storage_type() != mxnet::kDefaultStorage) return;
      elements += shape.extent(0, shape.ndim);
    }
  }
  // The engine starts an asynchronous operation on the thread that pushes it.
  if (elements <= kMostElementsAtOnce && operation.property == mxnet::FnProperty::kNormal) {
    operation.property = mxnet::FnProperty::kAsync;
  }
}

}  // namespace extension
