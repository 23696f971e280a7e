#include "registry/registry.h"

#include <mxnet/c_api.h>

#include <deque>
#include <set>
#include <string_view>

#include "abi/states.h"
#include "policy/short_calls.h"
#include "registry/calls.h"
#include "registry/compute.h"
#include "registry/control_flow.h"
#include "registry/copies.h"
#include "registry/graph_functions.h"
#include "registry/layouts.h"
#include "registry/queued_operators.h"

namespace extension {
namespace {

using Registry = dmlc::Registry<nnvm::Op>;

// Never destroyed, as the engine may run operators while the process exits.
const std::deque<Treated>* installed = nullptr;

const nnvm::Op* define_backward(const Operator& described, Changes& changes) {
  nnvm::Op& op = Registry::Get()->__REGISTER_OR_GET__(described.name);
  op.num_inputs = described.new_inputs;
  op.num_outputs = described.new_outputs;
  changes.push_back(abi::AttributeTable<bool>("TIsBackward").prepare(&op, true));
  return &op;
}

// The operator that makes the state which `op` runs on, if any.
const nnvm::Op* maker_of_state(const nnvm::Op* op,
                               const abi::AttributeTable<abi::CreateState>& makers) {
  static const abi::AttributeTable<bool> uses_forward_state("TIsLayerOpBackward");
  if (makers.has(op)) return op;
  if (!uses_forward_state.get(op)) return nullptr;
  const std::string forward = op->name.substr(sizeof("_backward_") - 1);
  for (const std::string& name : {forward, "_" + forward}) {
    const nnvm::Op* found = Registry::Find(name);
    if (found && makers.has(found)) return found;
  }
  return nullptr;
}

// Gives the states of described operators their keywords, and room for our own data.
void prepare_states(const std::deque<Treated>& all, Changes& changes) {
  const abi::AttributeTable<abi::CreateState> makers("FCreateOpState");
  std::set<const nnvm::Op*> extended;
  for (const Treated& treated : all) {
    if (!treated.ours.run && !treated.ours.check_values) continue;
    const nnvm::Op* maker = maker_of_state(treated.op, makers);
    if (!maker || !extended.insert(maker).second) continue;
    const auto create = [stock = makers.get(maker)](
                            const abi::Attributes& attributes, mxnet::Context context,
                            const mxnet::ShapeVector& shapes, const std::vector<int>& types) {
      const mxnet::OpStatePtr state = stock(attributes, context, shapes, types);
      return context.dev_mask() == mxnet::cpu::kDevMask ? abi::extend(state, attributes) : state;
    };
    changes.push_back(makers.prepare(maker, abi::CreateState::of(create)));
  }
}

// Such stock operators are as quick as ours.
bool only_copies_or_fills(const nnvm::Op* op) {
  static const std::set<std::string_view> names{
      "BlockGrad",         "Flatten",    "Reshape",      "_backward_copy", "_backward_reshape",
      "_backward_squeeze", "_copy",      "_np_copy",     "_np_reshape",    "_np_squeeze",
      "_npi_ones",         "_npi_zeros", "_npx_reshape", "_ones",          "_zeros",
      "expand_dims",       "ones_like",  "reshape_like", "squeeze",        "zeros_like"};
  return names.count(op->name) > 0;
}

// A small copy must not start oneDNN's threads on the caller's thread.
Operator with_cost_of_copy(const nnvm::Op* op, Operator ours) {
  if (only_copies_or_fills(op)) {
    ours.costs([](const Call& call) { return double(call.out[0].size); });
  }
  return ours;
}

}  // namespace

Changes prepare_operators() {
  // The engine registers its legacy operators only when it first lists the names.
  unsigned count = 0;
  const char** names = nullptr;
  MXListAllOpNames(&count, &names);

  Changes changes = prepare_control_flow();
  changes.push_back(keep_values_beside_views());
  auto* all = new std::deque<Treated>;
  std::set<const nnvm::Op*> described;
  for (Operator& ours : all_descriptors()) {
    const nnvm::Op* op =
        ours.new_outputs > 0 ? define_backward(ours, changes) : Registry::Find(ours.name);
    if (!op) throw std::runtime_error("the engine has no operator " + ours.name);
    if (!described.insert(op).second) throw std::runtime_error(op->name + " has two descriptors");
    all->emplace_back(op, with_cost_of_copy(op, std::move(ours)), true);
  }
  for (const nnvm::Op* op : Registry::List()) {
    if (described.count(op) == 0)
      all->emplace_back(op, with_cost_of_copy(op, Operator(op->name)), false);
  }
  for (const Treated& treated : *all) {
    prepare_compute(treated, changes);
    prepare_graph_functions(treated, changes);
    if ((treated.ours.run && !treated.ours.is_wrapper) || only_copies_or_fills(treated.op)) {
      changes.push_back([op = treated.op] { allow_short_calls_at_once(op); });
    }
  }
  prepare_calls(changes);
  prepare_copies(changes);
  prepare_queued_operators(changes);
  prepare_states(*all, changes);
  changes.push_back([all] { installed = all; });
  return changes;
}

std::string describe_operators() {
  std::string lines;
  if (!installed) return lines;
  for (const Treated& treated : *installed) {
    if (!treated.has_descriptor) continue;
    const Operator& ours = treated.ours;
    const char* treatment = ours.run && !ours.is_wrapper      ? "replaced"
                            : ours.run || ours.build_gradient ? "wrapped"
                                                              : "checked";
    lines += treated.op->name + " " + treatment + " " + std::to_string(treated.our_calls) + " " +
             std::to_string(treated.stock_calls) + "\n";
  }
  return lines;
}

}  // namespace extension
