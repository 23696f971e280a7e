// The engine fuses every graph that is bound without gradients, by rules that can change results.
// Its fused operators, which quantised and exported models hold, keep their first weights for good.
#include <dlfcn.h>

#include <cstring>

#include "described_engine.h"
#if ENGINE_IS_OPEN
#include "engine/linux/graphs.h"
#endif

namespace extension {
namespace stock_fusion {

#if ENGINE_IS_OPEN  // elsewhere Python turns it off
abi::Backend& find_backend(void* registry, const std::string& name) {
  Dl_info caller;
  const bool is_requested = dladdr(__builtin_return_address(0), &caller) && caller.dli_sname &&
                            std::strcmp(caller.dli_sname, "MXGenBackendSubgraph") == 0;
  if (name != "MKLDNN" || is_requested) return abi::find_backend(registry, name);
  static auto& without_rules = *new abi::Backend(abi::add_backend(registry, "UNFUSED"));
  return without_rules;
}
#endif

// Stands for a stock state, which is made anew when its parameters have changed.
struct Renewed {
  // As the deleter of the pointer that it is attached to, which it does not own.
  void operator()(void*) { *this = {}; }

  abi::State first, present;
  std::function<abi::State()> make;
  size_t parameters = 0;
  std::vector<char> seen;
};

// The weight by its version. The engine counts every call as a write to BatchNorm's statistics, so
// those small arrays go by their values.
std::vector<char> describe(const abi::Arrays& inputs, size_t parameters) {
  const size_t weight[] = {size_t(inputs[1].var()), inputs[1].byte_offset_, inputs[1].version()};
  std::vector<char> bytes(reinterpret_cast<const char*>(weight),
                          reinterpret_cast<const char*>(weight + 3));
  for (size_t i = abi::is_lent(inputs[1]) ? 1 : 2; i <= parameters; ++i) {
    const Tensor values = abi::to_tensor(inputs[i]);
    bytes.insert(bytes.end(), values.as<char>(), values.as<char>() + values.bytes());
  }
  return bytes;
}

void prepare_renewal(const char* name, Changes& changes) {
  using Compute = abi::Compute<abi::State, abi::Arrays>;
  const nnvm::Op* op = nnvm::Op::Get(name);
  const abi::AttributeTable<abi::CreateState> makers("FCreateOpState");
  const abi::AttributeTable<Compute> computers("FStatefulComputeEx<cpu>");
  const auto create = [stock = makers.get(op)](const abi::Attributes& attributes,
                                               mxnet::Context context, const abi::Shapes& shapes,
                                               const abi::Types& types) {
    const auto kept = std::make_shared<abi::CopiedAttributes>(attributes);
    const auto make = [=] { return stock(kept->value, context, shapes, types); };
    abi::State state = make();
    // After the data come the weight, perhaps a bias, and perhaps BatchNorm's four.
    size_t parameters = 1;
    while (parameters + 1 < shapes.size() && shapes[parameters + 1].ndim() == 1) ++parameters;
    state.ptr_.reset(state.ptr_.get(), Renewed{state, state, make, parameters, {}});
    return state;
  };
  const auto compute = [stock = computers.get(op)](
                           const abi::State& state, const mxnet::OpContext& context,
                           const abi::Arrays& inputs, const abi::Requests& requests,
                           const abi::Arrays& outputs) {
    Renewed& ours = *std::get_deleter<Renewed>(state.ptr_);
    const std::vector<char> now = describe(inputs, ours.parameters);
    if (!ours.seen.empty() && now != ours.seen) ours.present = ours.make();
    ours.seen = now;
    stock(ours.present, context, inputs, requests, outputs);
  };
  changes.push_back(makers.prepare(op, abi::CreateState::of(create)));
  changes.push_back(computers.prepare(op, Compute::of(compute)));
}

}  // namespace stock_fusion

Changes prepare_stock_fusion() {
  abi::CopiedAttributes::find_functions();
  Changes changes;
#if ENGINE_IS_OPEN
  changes.push_back(
      abi::redirect(ENGINE_FIND_BACKEND, abi::find_backend, stock_fusion::find_backend));
#endif
  for (const char* name : {"_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"}) {
    stock_fusion::prepare_renewal(name, changes);
  }
  return changes;
}

}  // namespace extension
