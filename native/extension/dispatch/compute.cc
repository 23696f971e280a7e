// Leads the engine's four kinds of CPU compute function to the adapter.
#include <algorithm>

#include "dispatch/engine_call.h"
#if ENGINE_HAS_HEADERS
#include "dispatch/blocked_call.h"
#include "dispatch/sparse.h"
#include "policy/threads.h"
#endif
#if ENGINE_IS_OPEN
#include "policy/plan.h"
#endif

namespace extension {
namespace {

using abi::Arrays;
using abi::AttributeTable;
using abi::Blobs;
using abi::Requests;

bool are_dense(const Arrays& arrays) {
  return std::all_of(arrays.begin(), arrays.end(), abi::is_dense);
}

template <class State>
struct Entry {
  template <class Data>
  void operator()(const State& state, const abi::Context& context, const Data& inputs,
                  const Requests& requests, const Data& outputs) const {
    const int first = treated.ours.first_spared;
    if (first < 0) return enter(state, context, inputs, requests, outputs);
    std::vector<std::decay_t<decltype(inputs[0])>> spared(inputs.begin(), inputs.end());
    std::vector<char> values[2];
    for (int i : {0, 1}) {
      Tensor copy = abi::to_tensor(inputs.at(first + i));
      values[i].assign(copy.as<char>(), copy.as<char>() + copy.bytes());
      copy.data = values[i].data();
      if constexpr (std::is_same_v<Data, Blobs>) {
        spared[first + i] = abi::to_blob(copy);
      } else {
#if ENGINE_HAS_HEADERS  // elsewhere such operators are given blobs
        spared[first + i] = mxnet::NDArray(abi::to_blob(copy), 0);
#endif
      }
    }
    enter(state, context, spared, requests, outputs);
  }

  void enter(const State& state, const abi::Context& context, const Blobs& inputs,
             const Requests& requests, const Blobs& outputs) const {
    run(EngineCall<State, Blobs>(treated, stock, state, context, inputs, requests, outputs));
  }

#if ENGINE_HAS_HEADERS
  void enter(const State& state, const abi::Context& context, const Arrays& inputs,
             const Requests& requests, const Arrays& outputs) const {
    const RowMajorIfLent finally{outputs};
    if (!are_dense(inputs) || !are_dense(outputs)) {
      ++treated.stock_calls;
      return run_general(treated, stock, HUGE_VAL, state, context, inputs, requests, outputs);
    }
    BlockedCall<State> given(treated, stock, state, context, inputs, requests, outputs);
    if (!treated.ours.needs_training || !treated.ours.needs_training(given.call)) {
      return run(std::move(given));
    }
    abi::Context training = context;
    training.is_train = true;
    const Arrays copies = readable_inputs(inputs, /*all=*/false);
    const Arrays data = without_views(copies.empty() ? inputs : copies);
    const Arrays results = without_views(outputs);
    const RowMajorIfLent for_views{results};
    run(BlockedCall<State>(treated, stock, state, training, data, requests, results));
  }

  static void run(Arguments&& arguments) {
    const StockLoops loops(arguments.call.elements());
    dispatch(arguments);
  }
#else
  void enter(const State& state, const abi::Context& context, const Arrays& inputs,
             const Requests& requests, const Arrays& outputs) const {
    if (are_dense(inputs) && are_dense(outputs)) {
      return run(
          EngineCall<State, Arrays>(treated, stock, state, context, inputs, requests, outputs));
    }
    ++treated.stock_calls;
    stock.general(state, context, inputs, requests, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (requests[i] != abi::kNullOp) abi::tidy_if_csr(outputs[i]);
    }
  }

  static void run(Arguments&& arguments) { dispatch(arguments); }
#endif

  const Treated& treated;
  const StockFunctions<State> stock;
};

// Returns whether the operator has functions of this kind.
template <class State>
bool prepare_entry(const Treated& treated, const std::string& kind, Changes& changes) {
  using Dense = abi::Compute<State, Blobs>;
  using General = abi::Compute<State, Arrays>;
  static const AttributeTable<Dense> dense(kind + "<cpu>");
  static const AttributeTable<General> general(kind + "Ex<cpu>");
  const abi::Op* op = treated.op;
  const bool needs_dense = dense.has(op) || treated.ours.new_outputs > 0;
  bool needs_general = general.has(op);
  if (!needs_dense && !needs_general) return false;

  StockFunctions<State> stock{dense.get(op), general.get(op)};
#if ENGINE_HAS_HEADERS
  if constexpr (std::is_same_v<State, abi::Attributes>) {
    if (stock.general) stock.general = shield_sparse_calls(op, stock.general);
  }
  if (treated.ours.accepted_layouts != Layouts::kRowMajor) {
    needs_general = true;
    prepare_to_see_layouts(treated, changes);
  }
#endif
#if ENGINE_IS_OPEN
  changes.push_back([&treated] { allow_plans(treated); });
#endif
  const Entry<State> entry{treated, stock};
  if (needs_dense) changes.push_back(dense.prepare(op, Dense::of(entry)));
  if (needs_general) changes.push_back(general.prepare(op, General::of(entry)));
  return true;
}

}  // namespace

// The others run subgraphs, copy between devices or call back, before their arrays are ready.
bool is_synchronous(const Treated& treated) {
  const auto is_named = [&](const char* part) {
    return treated.name.find(part) != std::string::npos;
  };
  // Of those that declare how they run, only legacy operators have just these functions.
  return !treated.is_legacy ||
         (treated.has("FStatefulCompute<gpu>") && !treated.has("FStatefulComputeEx<cpu>") &&
          !is_named("_NDArray") && !is_named("_Native") && !is_named("_CrossDeviceCopy"));
}

template <class State>
abi::Compute<State, Blobs> adapted(const Treated& treated,
                                   const abi::Compute<State, Blobs>& stock) {
  return abi::Compute<State, Blobs>::of(Entry<State>{treated, {stock, {}}});
}
template abi::Compute<abi::Attributes, Blobs> adapted(const Treated&,
                                                      const abi::Compute<abi::Attributes, Blobs>&);
template abi::Compute<abi::State, Blobs> adapted(const Treated&,
                                                 const abi::Compute<abi::State, Blobs>&);

void prepare_compute(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  const bool is_adapted =
      is_synchronous(treated) && (prepare_entry<abi::Attributes>(treated, "FCompute", changes) ||
                                  prepare_entry<abi::State>(treated, "FStatefulCompute", changes));
  if (!is_adapted && (ours.run || ours.check_values || ours.surround)) {
    throw std::runtime_error(ours.name + " has no compute function to replace");
  }
}

void prepare_resources(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  static const AttributeTable<abi::RequestResources> resources("FResourceRequest");
  // A GPU's function shares the request.
  if (!ours.needs_temporary_space && resources.has(treated.op) && other_device().empty()) {
    changes.push_back(resources.prepare_removal(treated.op));
  }
  if (!ours.needs_generators) return;
  const auto draws = [&ours](const abi::Attributes& attributes) {
    return ours.needs_generators(Keywords(&attributes));
  };
  changes.push_back(
      resources.prepare(treated.op, abi::with_generators(resources.get(treated.op), draws)));
}

}  // namespace extension
