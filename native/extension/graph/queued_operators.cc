#include <mxnet/imperative.h>

#include "described_engine.h"
#include "policy/row_major.h"
#if ENGINE_IS_OPEN
#include "engine/linux/executors.h"
#endif

namespace extension {
namespace queued {

#if ENGINE_IS_OPEN
// A bound node runs inside one operation of the engine. What a loop or a copy queues from there
// would come after the operations that read its results.
void bind_unless_it_queues(const void* graph, size_t node,
                           const std::shared_ptr<abi::NodeExecutor>& executor,
                           abi::ArrayPointers arrays, abi::Requests requests) {
  // The engine leaves this unset. It binds the graph anew when recording starts or stops.
  executor->context.need_grad = mxnet::Imperative::Get()->is_recording();
  const mxnet::ExecType type = executor->type();
  if (type != mxnet::ExecType::kSync && type != mxnet::ExecType::kAsync) return;
  abi::bind_node(graph, node, executor, std::move(arrays), std::move(requests));
}
#endif

using Stateful = abi::Compute<mxnet::OpStatePtr, abi::Arrays>;

// The engine frees its row-major copies of blocked inputs before the user's code has read them.
struct HoldingInputs {
  Stateful stock;

  struct Held {
    abi::Arrays inputs;
    mxnet::engine::CallbackOnComplete complete;
  };

  void operator()(const mxnet::OpStatePtr& state, const mxnet::OpContext& context,
                  const abi::Arrays& inputs, const abi::Requests& requests,
                  const abi::Arrays& outputs) const {
    auto held = std::make_unique<Held>(Held{inputs, context.async_on_complete});
    mxnet::OpContext holding = context;
    holding.async_on_complete.param_ = held.get();
    holding.async_on_complete.callback_ = [](mxnet::Engine*, void* kept, const dmlc::Error* error) {
      auto* finished = static_cast<Held*>(kept);
      const auto complete = finished->complete;
      delete finished;
      complete(error);
    };
    stock(state, holding, inputs, requests, outputs);
    held.release();
  }
};

using ArrayFunction = abi::Function<void(const abi::Attributes&, const abi::Arrays&, abi::Arrays*)>;

// The oldest operators queue themselves, and know neither layouts nor overlap.
struct OnPlainInputs {
  ArrayFunction stock;

  void operator()(const abi::Attributes& attributes, abi::Arrays inputs,
                  abi::Arrays* outputs) const {
    const mxnet::NDArray& result = outputs->at(0);
    queue_row_major(result);
    for (mxnet::NDArray& input : inputs) {
      queue_row_major(input);
      if (!result.is_none() && input.var() == result.var()) input = input.Copy(input.ctx());
    }
    stock(attributes, inputs, outputs);
  }
};

}  // namespace queued

Changes prepare_queued_operators() {
  using namespace queued;
  Changes changes;
#if ENGINE_IS_OPEN
  changes.push_back(abi::redirect(ENGINE_BIND_NODE, abi::bind_node, bind_unless_it_queues));
#endif
  const abi::AttributeTable<Stateful> stateful("FStatefulComputeEx<cpu>");
  for (const char* name : {"Custom", "_backward_Custom"}) {
    const nnvm::Op* op = nnvm::Op::Get(name);
    changes.push_back(stateful.prepare(op, Stateful::of(HoldingInputs{stateful.get(op)})));
  }
  const abi::AttributeTable<ArrayFunction> functions("FNDArrayFunction");
  for (const nnvm::Op* op : abi::all_operators()) {
    if (!functions.has(op)) continue;
    changes.push_back(functions.prepare(op, ArrayFunction::of(OnPlainInputs{functions.get(op)})));
  }
  return changes;
}

}  // namespace extension
