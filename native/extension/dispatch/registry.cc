#include "dispatch/registry.h"

#include <cstdlib>
#include <deque>
#include <set>
#include <string_view>
#include <unordered_map>

#include "dispatch/treated.h"
#if ENGINE_HAS_HEADERS
#include "described_engine.h"
#endif
#if ENGINE_IS_OPEN
#include "open_engine.h"
#include "policy/scheduling.h"
#endif

namespace extension {
namespace {

// Never destroyed, as the engine may run operators while the process exits.
const std::deque<Treated>* installed = nullptr;

// The operator that makes the state which `treated` runs on, if any.
const abi::Op* maker_of_state(const Treated& treated,
                              const abi::AttributeTable<abi::CreateState>& makers) {
  if (makers.has(treated.op)) return treated.op;
  if (!abi::AttributeTable<bool>("TIsLayerOpBackward").get(treated.op)) return nullptr;
  const std::string forward = treated.name.substr(sizeof("_backward_") - 1);
  for (const std::string& name : {forward, "_" + forward}) {
    const abi::Op* found = abi::find_operator(name);
    if (found && makers.has(found)) return found;
  }
  return nullptr;
}

// Gives the states of described operators their keywords, and room for our own data.
void prepare_states(const std::deque<Treated>& all, Changes& changes) {
  const abi::AttributeTable<abi::CreateState> makers("FCreateOpState");
  std::set<const abi::Op*> extended;
  for (const Treated& treated : all) {
    if (!treated.ours.run && !treated.ours.check_values && !treated.ours.surround) continue;
    const abi::Op* maker = maker_of_state(treated, makers);
    if (!maker || !extended.insert(maker).second) continue;
    changes.push_back(makers.prepare(maker, abi::with_our_part(makers.get(maker))));
  }
}

// Such stock operators are as quick as ours.
bool only_copies_or_fills(const abi::Op* op) {
  static const std::set<std::string_view> names{
      "BlockGrad",         "Flatten",    "Reshape",      "_backward_copy", "_backward_reshape",
      "_backward_squeeze", "_copy",      "_np_copy",     "_np_reshape",    "_np_squeeze",
      "_npi_ones",         "_npi_zeros", "_npx_reshape", "_ones",          "_zeros",
      "expand_dims",       "ones_like",  "reshape_like", "squeeze",        "zeros_like"};
  return names.count(std::string_view(op->name)) > 0;
}

// A small copy must not start oneDNN's threads on the caller's thread.
Operator with_cost_of_copy(const abi::Op* op, Operator ours) {
  if (only_copies_or_fills(op)) {
    ours.costs([](const Call& call) { return double(call.out[0].size); });
  }
  return ours;
}

bool stays_stock(const std::string& name) {
  return std::string_view(" " STOCK_OPERATORS " ").find(" " + name + " ") != std::string_view::npos;
}

const abi::Op* operator_for(const Operator& described, Changes& changes) {
  if (described.new_outputs == 0) return abi::find_operator(described.name);
  const abi::Op* op =
      abi::add_operator(described.name, described.new_inputs, described.new_outputs);
  changes.push_back(abi::AttributeTable<bool>("TIsBackward").prepare(op, true));
  return op;
}

constexpr Changes (*kWithOperators[])() = {
    prepare_own_gradient_nodes,
    prepare_control_flow,
#if ENGINE_HAS_HEADERS
    prepare_queued_operators,
#endif
#if ENGINE_IS_OPEN
    prepare_calls,
    prepare_hidden_layouts,
    prepare_thread_resources,
#endif
};

void prepare_graphs_and_calls(const std::deque<Treated>& all, Changes& changes) {
  for (const Treated& treated : all) {
    if (treated.ours.build_gradient) changes.push_back(prepare_gradient(treated));
#if ENGINE_IS_OPEN
    if ((treated.ours.run && !treated.ours.is_wrapper) || only_copies_or_fills(treated.op)) {
      changes.push_back([&treated] { allow_short_calls_at_once(treated); });
    }
#endif
  }
  for (const auto prepare : kWithOperators) {
    for (Change& change : prepare()) changes.push_back(std::move(change));
  }
}

}  // namespace

const std::string& other_device() {
  static const auto& name = *new std::string([] {
    if (ENGINE_IS_OPEN && std::getenv("MXNET_TEST_AS_GPU")) return "cpu";
    const abi::AttributeTable<abi::AnyFunction> kernels("FCompute<gpu>");
    return kernels.has(abi::find_operator("_grad_add")) ? "gpu" : "";
  }());
  return name;
}

Changes prepare_operators() {
  const std::vector<const abi::Op*> operators = abi::all_operators();
  Changes changes;
  auto* all = new std::deque<Treated>;
  std::set<const abi::Op*> described;
  for (Operator& ours : all_descriptors()) {
    if (stays_stock(ours.name)) continue;
    const abi::Op* op = operator_for(ours, changes);
    if (!op) throw std::runtime_error("the engine has no operator " + ours.name);
    if (!described.insert(op).second) throw std::runtime_error(ours.name + " has two descriptors");
    all->emplace_back(op, with_cost_of_copy(op, std::move(ours)), true);
  }
  for (const abi::Op* op : operators) {
    if (described.count(op) == 0) all->emplace_back(op, with_cost_of_copy(op, Operator("")), false);
  }
  for (const Treated& treated : *all) {
    if (other_device() != "cpu") prepare_compute(treated, changes);
#if ENGINE_IS_OPEN
    if (!other_device().empty()) prepare_device(treated, other_device(), changes);
#endif
    prepare_resources(treated, changes);
    prepare_inference(treated, changes);
  }
  prepare_states(*all, changes);
  prepare_graphs_and_calls(*all, changes);
  changes.push_back([all] { installed = all; });
  return changes;
}

const Treated* find_treated(const abi::Op* op) {
  static const auto& by_operator = *[] {
    auto* all = new std::unordered_map<const abi::Op*, const Treated*>;
    for (const Treated& treated : *installed) (*all)[treated.op] = &treated;
    return all;
  }();
  static const abi::AttributeTable<abi::AnyFunction> shapes("FInferShape");
  const auto found = by_operator.find(op);
  const bool is_same = found != by_operator.end() && found->second->priority == shapes.priority(op);
  return is_same ? found->second : nullptr;
}

std::string describe_operators() {
  std::string lines;
  if (!installed) return lines;
  for (const Treated& treated : *installed) {
    if (!treated.has_descriptor) continue;
    const Operator& ours = treated.ours;
    const char* treatment = ours.run && !ours.is_wrapper                       ? "replaced"
                            : ours.run || ours.surround || ours.build_gradient ? "wrapped"
                                                                               : "checked";
    lines += treated.name + " " + treatment + " " + std::to_string(treated.our_calls) + " " +
             std::to_string(treated.stock_calls) + "\n";
  }
  return lines;
}

}  // namespace extension
