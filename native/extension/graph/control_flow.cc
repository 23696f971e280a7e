#include <algorithm>

#include "described_engine.h"
#include "dispatch/registry.h"
#include "policy/row_major.h"

namespace extension {
namespace control_flow {

using Compute = abi::Compute<mxnet::OpStatePtr, abi::Arrays>;

// These run in the caller's thread, and only queue work. So the arrays' own operators are used
// here, which queue theirs.
struct Gradient {
  Compute stock;
  // An input of the other branch, or of the condition alone, is never written.
  bool skips_inputs;
  // A loop variable's gradient reaches the earlier steps only if it is asked for itself.
  bool needs_every_gradient;

  void operator()(const mxnet::OpStatePtr& state, const mxnet::OpContext& context,
                  const abi::Arrays& inputs, const abi::Requests& requests,
                  const abi::Arrays& outputs) const {
    abi::Arrays out = outputs;
    abi::Requests plain = requests;
    for (size_t i = 0; i < out.size(); ++i) {
      if (requests[i] == mxnet::kNullOp && !needs_every_gradient) continue;
      if (!abi::is_dense(out[i])) continue;
      if (requests[i] == mxnet::kAddTo || requests[i] == mxnet::kNullOp) {
        out[i] = mxnet::NDArray(out[i].shape(), out[i].ctx(), true, out[i].dtype());
        plain[i] = mxnet::kWriteTo;
      }
      if (skips_inputs) queue_row_major(out[i]), out[i] = 0.f;
    }
    stock(state, context, inputs, plain, out);
    for (size_t i = 0; i < out.size(); ++i) {
      if (requests[i] != mxnet::kAddTo || plain[i] == requests[i]) continue;
      queue_row_major(outputs[i]), queue_row_major(out[i]);
      mxnet::NDArray(outputs[i]) += out[i];
    }
  }
};

// The stock loop records its condition if that reads a variable, and then cannot run it again.
struct Loop {
  Compute stock;

  void operator()(const mxnet::OpStatePtr& state, const mxnet::OpContext& context,
                  const abi::Arrays& inputs, const abi::Requests& requests,
                  const abi::Arrays& outputs) const {
    abi::Arrays detached;
    for (const mxnet::NDArray& input : inputs) detached.push_back(input.Detach());
    stock(state, context, detached, requests, outputs);
  }
};

// The stock inference fails unless each branch's gradient uses all of its inputs and outputs.
struct DenseBranches {
  abi::InferStorage stock;

  bool operator()(const abi::Attributes& attributes, int device, mxnet::DispatchMode* mode,
                  std::vector<int>* inputs, std::vector<int>* outputs) const {
    const auto is_sparse = [](int type) { return type > mxnet::kDefaultStorage; };
    try {
      return stock(attributes, device, mode, inputs, outputs);
    } catch (const std::exception&) {
      if (std::any_of(inputs->begin(), inputs->end(), is_sparse)) throw;
      if (std::any_of(outputs->begin(), outputs->end(), is_sparse)) throw;
    }
    std::fill(outputs->begin(), outputs->end(), mxnet::kDefaultStorage);
    *mode = mxnet::DispatchMode::kFComputeEx;
    return true;
  }
};

}  // namespace control_flow

Changes prepare_control_flow() {
  using namespace control_flow;
  const abi::AttributeTable<abi::InferStorage> storage("FInferStorageType");
  const nnvm::Op* cond = nnvm::Op::Get("_backward_cond");
  Changes changes{storage.prepare(cond, abi::InferStorage::of(DenseBranches{storage.get(cond)}))};
  for (const char* attribute : {"FStatefulComputeEx<cpu>", "FStatefulComputeEx<gpu>"}) {
    const abi::AttributeTable<Compute> table(attribute);
    const auto wrap = [&](const char* name, auto ours) {
      const nnvm::Op* op = nnvm::Op::Get(name);
      ours.stock = table.get(op);
      if (ours.stock) changes.push_back(table.prepare(op, Compute::of(ours)));
    };
    wrap("_while_loop", Loop{});
    wrap("_backward_cond", Gradient{{}, true, false});
    wrap("_backward_while_loop", Gradient{{}, true, true});
    wrap("_backward_foreach", Gradient{{}, false, false});
  }
  return changes;
}

}  // namespace extension
