#include "registry/registry.h"

#include <deque>
#include <set>
#include <sstream>

#include "windows/states.h"
#include "windows/treated.h"

namespace extension {
namespace {

// Never destroyed, as the engine may run operators while the process exits.
const std::deque<Treated>* described = nullptr;

// The descriptors that operators.txt names.
Operators carried_descriptors() {
  std::istringstream listed(
#include "carried.inc"
  );
  std::set<std::string> names;
  for (std::string name; listed >> name;) names.insert(name);
  Operators carried;
  for (Operator& ours : all_descriptors()) {
    if (names.erase(ours.name) == 0) continue;
    if (ours.build_gradient || ours.new_outputs > 0 || ours.needs_generators) {
      throw std::runtime_error(ours.name + " needs more than the Windows adapter has");
    }
    carried.push_back(std::move(ours));
  }
  if (!names.empty()) throw std::runtime_error(*names.begin() + " has no descriptor");
  return carried;
}

// The operator that makes the state which this one runs on, if any.
const abi::Op* maker_of_state(const Treated& treated) {
  if (treated.has("FCreateOpState")) return treated.op;
  if (!abi::find_attribute<bool>(treated.op, "TIsLayerOpBackward")) return nullptr;
  const std::string forward = treated.name.substr(sizeof("_backward_") - 1);
  const abi::Op* found = abi::find_operator(forward);
  return found ? found : abi::find_operator("_" + forward);
}

// Gives the states of described operators their keywords, and room for our own data.
void prepare_states(const std::deque<Treated>& all, Changes& changes) {
  std::set<const abi::Op*> extended;
  for (const Treated& treated : all) {
    if (!treated.ours.run && !treated.ours.check_values) continue;
    const abi::Op* op = maker_of_state(treated);
    if (!op || !extended.insert(op).second) continue;
    const Treated maker(op, Operator(""));
    const auto* stock = maker.stock<abi::CreateState>("FCreateOpState");
    if (!stock) continue;
    const auto create = [stock](abi::State& state, const abi::Attributes& attributes,
                                const auto&... others) {
      (*stock)(state, attributes, others...);
      abi::StateExtension::attach(state, attributes);
      return &state;
    };
    changes.push_back(maker.replacing<abi::CreateState>("FCreateOpState", create));
  }
}

}  // namespace

Changes prepare_operators() {
  abi::connect();
  const std::vector<const abi::Op*> operators = abi::all_operators();
  std::set<const abi::Op*> undescribed(operators.begin(), operators.end());
  auto *ours = new std::deque<Treated>, *others = new std::deque<Treated>;
  for (Operator& descriptor : carried_descriptors()) {
    const abi::Op* op = abi::find_operator(descriptor.name);
    if (!undescribed.erase(op))
      throw std::runtime_error("no operator is left for " + descriptor.name);
    ours->emplace_back(op, std::move(descriptor));
  }
  for (const abi::Op* op : undescribed) others->emplace_back(op, Operator(""));

  Changes changes;
  for (const auto* group : {ours, others}) {
    for (const Treated& treated : *group) {
      prepare_compute(treated, changes);
      prepare_inference(treated, changes);
    }
  }
  prepare_states(*ours, changes);
  changes.push_back([ours] { described = ours; });
  return changes;
}

std::string describe_operators() {
  std::string lines;
  if (!described) return lines;
  for (const Treated& treated : *described) {
    const Operator& ours = treated.ours;
    const char* treatment = !ours.run ? "checked" : ours.is_wrapper ? "wrapped" : "replaced";
    lines += treated.name + " " + treatment + " " + std::to_string(treated.our_calls) + " " +
             std::to_string(treated.stock_calls) + "\n";
  }
  return lines;
}

}  // namespace extension
