// The attributes that we read to run an operator's call without the engine's own steps.
#pragma once

#include "dispatch/treated.h"
#include "engine/linux/threaded_engine.h"

namespace extension {

struct EngineTables {
  template <class Value>
  using Table = abi::AttributeTable<Value>;

  Table<abi::InferShapes> shapes{"FInferShape"};
  Table<abi::InferTypes> types{"FInferType"};
  Table<abi::MutatedInputs> mutation{"FMutateInputs"};
  Table<abi::ChooseExecution> execution{"FExecType"};
  Table<abi::RequestResources> resources{"FResourceRequest"};
  Table<abi::RequestResourcesOn> resources_on{"FResourceRequestEx"};
  Table<abi::Compute<abi::Attributes, abi::Arrays>> general{"FComputeEx<cpu>"};
  Table<abi::Compute<abi::Attributes, abi::Blobs>> dense{"FCompute<cpu>"};
  Table<abi::Compute<mxnet::OpStatePtr, abi::Blobs>> stateful{"FStatefulCompute<cpu>"};
  Table<abi::CreateState> states{"FCreateOpState"};
  Table<bool> onednn{"TIsMKLDNN"};

  // Whether the call is more than a function that returns when it is done.
  bool is_asynchronous(const abi::Attributes& call) const {
    return execution.has(call.op) && execution.get(call.op)(call) != mxnet::ExecType::kSync;
  }
  bool changes_inputs(const abi::Attributes& call) const {
    return mutation.has(call.op) && !mutation.get(call.op)(call).empty();
  }
  std::vector<mxnet::ResourceRequest> requests(const abi::Attributes& call,
                                               mxnet::DispatchMode mode) const {
    if (resources_on.has(call.op)) {
      return resources_on.get(call.op)(call, mxnet::cpu::kDevMask, mode);
    }
    if (resources.has(call.op)) return resources.get(call.op)(call);
    return {};
  }
};

// Never destroyed, as operators may be called while the process exits.
inline const EngineTables& engine_tables() {
  static const EngineTables& instance = *new EngineTables;
  return instance;
}

}  // namespace extension
