#include "registry/compute.h"

#include <mxnet/operator.h>

#include <algorithm>

#include "abi/states.h"
#include "call/shield.h"
#include "policy/lasting_errors.h"
#include "policy/primitive_caches.h"
#include "policy/threads.h"
#include "registry/layouts.h"
#include "registry/plan.h"
#include "registry/sparse.h"
#include "registry/stock_operator.h"

namespace extension {
namespace {

using abi::Arrays;
using abi::AttributeTable;
using abi::Blobs;
using abi::Requests;

struct ComputeTables {
  AttributeTable<abi::InPlacePairs> in_place{"FInplaceOption"};
  AttributeTable<abi::AnyFunction> mutation{"FMutateInputs"}, execution{"FExecType"},
      shapes{"FInferShape"}, gpu{"FCompute<gpu>"};
  AttributeTable<abi::InferStorage> storage{"FInferStorageType"};
  AttributeTable<abi::RequestResources> resources{"FResourceRequest"};
  AttributeTable<bool> onednn{"TIsMKLDNN"};
};

const ComputeTables& compute_tables() {
  static const ComputeTables tables;
  return tables;
}

// The same memory, as arrays that oneDNN's operators do not decline.
Arrays without_views(Arrays arrays) {
  for (mxnet::NDArray& array : arrays) {
    if (array.IsView() && !abi::is_blocked(array)) array = mxnet::NDArray(array.data(), 0);
  }
  return arrays;
}

template <class State>
class Adapter {
  static constexpr bool kIsStateless = std::is_same_v<State, abi::Attributes>;

 public:
  Adapter(const Treated& treated, StockFunctions<State> stock)
      : treated_(treated),
        ours_(treated.ours),
        stock_(std::move(stock)),
        in_place_pairs_(compute_tables().in_place.get(treated.op)),
        stock_storage_(compute_tables().storage.get(treated.op)),
        is_legacy_(compute_tables().execution.has(treated.op)),
        mutates_inputs_(compute_tables().mutation.has(treated.op)),
        infers_shapes_(compute_tables().shapes.has(treated.op)),
        stock_takes_layouts_(compute_tables().onednn.get(treated.op)) {}

  void operator()(const State& state, const mxnet::OpContext& context, const Blobs& inputs,
                  const Requests& requests, const Blobs& outputs) const {
    const StockOperator<State> stock(stock_, state, context, requests);
    Call call = to_call(state, context, inputs, requests, outputs, &stock);
    reporting([&] {
      if (!has_work(call)) return;
      if (is_ours(call) && run_ours(call)) return;
      const Shield shield = stock_shield(state, call);
      if (!stock_.dense || needs_new_arguments(shield, call, requests)) {
        return run_shielded_stock(shield, call);
      }
      const StockLoops loops = count_stock_call(call);
      stock_.dense(state, context, inputs, requests, outputs);
    });
  }

  void operator()(const State& state, const mxnet::OpContext& context, const Arrays& inputs,
                  const Requests& requests, const Arrays& outputs) const {
    if (!ours_.needs_training || !are_dense(inputs) || !are_dense(outputs) ||
        !ours_.needs_training(to_call(state, context, inputs, requests, outputs, nullptr))) {
      return run_on_arrays(state, context, inputs, requests, outputs);
    }
    mxnet::OpContext training = context;
    training.is_train = true;
    const Arrays results = without_views(outputs);
    run_on_arrays(state, training, without_views(inputs), requests, results);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].IsView()) abi::reorder_in_place(results[i]);
    }
  }

  void run_on_arrays(const State& state, const mxnet::OpContext& context, const Arrays& inputs,
                     const Requests& requests, const Arrays& outputs) const {
    const auto run_general = [&] {
      const Arrays copies = readable_inputs(inputs, !stock_takes_layouts_);
      stock_.general(state, context, copies.empty() ? inputs : copies, requests, outputs);
    };
    if (!are_dense(inputs) || !are_dense(outputs)) {
      ++treated_.stock_calls;
      return run_general();
    }
    StockOperator<State> stock(stock_, state, context, requests);
    Call call = to_call(state, context, inputs, requests, outputs, &stock);
    // Once there are any, `call` holds their shapes.
    Arrays copies;
    reporting([&] {
      const auto make_row_major = [&] {
        if (!copies.empty() || !(has_blocked(inputs) || has_blocked(outputs))) return;
        const SmallPrimitives reorders(call.in.empty() ? 0 : call.in[0].size);
        copies = to_row_major(call, inputs, outputs);
        for (size_t i = 0; i < copies.size(); ++i) call.in[i] = abi::to_tensor(copies[i]);
      };
      const auto run_row_major = [&](const auto& run) {
        make_row_major();
        const Call given = call;
        const Arrays readable = readable_inputs(inputs, !stock_takes_layouts_);
        const GeneralArguments general{readable.empty() ? inputs : readable, outputs, given};
        stock.prefer_general(stock_prefers_general(state, call) ? &general : nullptr);
        return run();
      };

      if (ours_.check_values) make_row_major();
      if (!has_work(call)) return;
      for (const BlockedRun& blocked : ours_.blocked_runs) {
        if (!try_blocked_run(blocked, call, inputs, outputs)) continue;
        ++treated_.our_calls;
        return;
      }
      if (is_ours(call)) {
        if (copies.empty() && run_on_shared_layout(call, inputs, outputs)) return;
        const bool may_try = ours_.takes_copies || !has_blocked(inputs);
        if (may_try && (ours_.is_wrapper ? run_row_major([&] { return run_ours(call); })
                                         : (make_row_major(), run_ours(call)))) {
          return;
        }
      }
      const Shield shield = stock_shield(state, call);
      if (needs_new_arguments(shield, call, requests) || !stock_prefers_general(state, call)) {
        run_row_major([&] { run_shielded_stock(shield, call); });
      } else {
        const StockLoops loops = count_stock_call(call);
        const SmallPrimitives primitives(ours_.work ? ours_.work(call) : HUGE_VAL);
        run_general();
      }
    });
    if (stock_takes_layouts_) trim_primitive_caches(treated_.op, call);
  }

  // Sends every dense call on the CPU to the general function, which alone sees layouts.
  bool operator()(const abi::Attributes& attributes, int device, mxnet::DispatchMode* mode,
                  std::vector<int>* inputs, std::vector<int>* outputs) const {
    auto chosen = mxnet::DispatchMode::kUndefined;
    if (!infer_stock_storage(attributes, device, &chosen, inputs, outputs)) return false;
    const bool is_general =
        device == mxnet::cpu::kDevMask && are_dense(*inputs) && are_dense(*outputs);
    *mode = is_general ? mxnet::DispatchMode::kFComputeEx : chosen;
    return true;
  }

 private:
  static bool has_blocked(const Arrays& arrays) {
    return std::any_of(arrays.begin(), arrays.end(), abi::is_blocked);
  }

  static bool are_dense(const Arrays& arrays) {
    return std::all_of(arrays.begin(), arrays.end(), [](const mxnet::NDArray& array) {
      return !array.is_none() && array.storage_type() == mxnet::kDefaultStorage;
    });
  }
  static bool are_dense(const std::vector<int>& storage) {
    return std::all_of(storage.begin(), storage.end(),
                       [](int type) { return type == mxnet::kDefaultStorage; });
  }

  bool infer_stock_storage(const abi::Attributes& attributes, int device, mxnet::DispatchMode* mode,
                           std::vector<int>* inputs, std::vector<int>* outputs) const {
    if (stock_storage_) return stock_storage_(attributes, device, mode, inputs, outputs);
    for (std::vector<int>* types : {inputs, outputs}) {
      std::replace(types->begin(), types->end(), mxnet::kUndefinedStorage, mxnet::kDefaultStorage);
    }
    *mode = are_dense(*inputs) && are_dense(*outputs) ? mxnet::DispatchMode::kFCompute
                                                      : mxnet::DispatchMode::kFComputeFallback;
    return true;
  }

  // For a dense call that reached our general function.
  bool stock_prefers_general(const State& state, const Call& call) const {
    if constexpr (kIsStateless) {
      if (ours_.accepted_layouts != Layouts::kRowMajor) {
        std::vector<int> inputs(call.in.size()), outputs(call.out.size());
        auto mode = mxnet::DispatchMode::kUndefined;
        infer_stock_storage(state, mxnet::cpu::kDevMask, &mode, &inputs, &outputs);
        return mode == mxnet::DispatchMode::kFComputeEx && stock_.general;
      }
    }
    return true;
  }

  template <class Data>
  static Call to_call(const State& state, const mxnet::OpContext& context, const Data& inputs,
                      const Requests& requests, const Data& outputs, const Services* services) {
    Call call{{}, {}, Keywords(&state), services, context.is_train, context.need_grad, nullptr};
    if constexpr (!kIsStateless) {
      static const abi::Attributes none{};
      abi::StateExtension* extension = abi::extension_of(state);
      call.keywords = Keywords(extension ? &extension->attributes : &none);
      if (extension) call.state = &extension->ours;
    }
    call.in.reserve(inputs.size());
    call.out.reserve(outputs.size());
    for (const auto& input : inputs) call.in.push_back(abi::to_tensor(input));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Request request = requests[i] == mxnet::kNullOp  ? Request::kSkip
                              : requests[i] == mxnet::kAddTo ? Request::kAdd
                                                             : Request::kWrite;
      call.out.push_back({abi::to_tensor(outputs[i]), request});
    }
    return call;
  }

  template <class Body>
  void reporting(const Body& body) const {
    try {
      treated_.naming_errors(body);
    } catch (const std::exception& error) {
      if (stock_takes_layouts_) abi::discard_queued_primitives();
      if (ours_.errors_last) throw LastingError(error.what());
      throw;
    }
  }

  static bool has_unknown_output(const Call& call) {
    return std::any_of(call.out.begin(), call.out.end(),
                       [](const Output& output) { return output.wanted() && !output.is_known(); });
  }

  // Refuses what the descriptor's check does, too.
  bool has_work(const Call& call) const {
    const bool has_unknown = has_unknown_output(call);
    if (has_unknown && infers_shapes_) {
      for (const Tensor& input : call.in) {
        require(input.size > 0 || !input.is_known(), "an array of shape ", input,
                " needs NumPy shape semantics");
      }
    }
    if (ours_.check_values) ours_.check_values(call);
    return has_unknown || mutates_inputs_ || call.out.empty() ||
           std::any_of(call.out.begin(), call.out.end(),
                       [](const Output& output) { return output.wanted() && output.size > 0; });
  }

  bool is_ours(const Call& call) const { return ours_.run && (!ours_.suits || ours_.suits(call)); }

  bool run_ours(Call& call) const {
    const StockLoops loops(elements_of(call));
    const bool is_done = ours_.needs_shield
                             ? Shield{!ours_.honours_add, ours_.works_in_place}.run(call, ours_.run)
                             : ours_.run(call);
    if (is_done) ++treated_.our_calls;
    return is_done;
  }

  bool run_on_shared_layout(Call& call, const Arrays& inputs, const Arrays& outputs) const {
    const mxnet::NDArray* leader = shared_layout(ours_.accepted_layouts, call, inputs, outputs);
    if (!leader) return false;
    if (ours_.accepted_layouts == Layouts::kByChannel) {
      call.channel_block = abi::channel_block(*leader);
    }
    const auto copies = follow_layout(*leader, call, inputs);
    const bool is_done = run_ours(call);
    call.channel_block = 1;
    for (size_t i = 0; !copies.empty() && i < inputs.size(); ++i)
      call.in[i] = abi::to_tensor(inputs[i]);
    for (size_t i = 0; is_done && i < outputs.size(); ++i) {
      if (call.out[i].wanted() && outputs[i].shape() == leader->shape()) {
        abi::adopt_layout(outputs[i], *leader);
      }
    }
    return is_done;
  }

  Shield stock_shield(const State& state, const Call& call) const {
    // Every legacy operator has both attributes, whether or not they list anything.
    const bool is_declared = !is_legacy_ && (mutates_inputs_ || declares_in_place(state, call));
    return {ours_.run || !ours_.honours_add, is_declared || (ours_.works_in_place && !ours_.run)};
  }

  // Whether the stock operator says that each output may be the inputs that it is.
  bool declares_in_place(const State& state, const Call& call) const {
    if (!in_place_pairs_) return false;
    if constexpr (kIsStateless) {
      for (int in = 0; in < int(call.in.size()); ++in) {
        for (int out = 0; out < int(call.out.size()); ++out) {
          if (!identical(call.in[in], call.out[out])) continue;
          const auto pairs = in_place_pairs_(state);
          if (std::count(pairs.begin(), pairs.end(), std::pair(in, out)) == 0) return false;
        }
      }
    }
    return true;
  }

  // The engine also asks for a write in place when an input is another part of the same array.
  static bool needs_new_arguments(const Shield& shield, const Call& call,
                                  const Requests& requests) {
    if (has_unknown_output(call)) return false;
    for (size_t i = 0; i < call.out.size(); ++i) {
      const auto is_output = [&](const Tensor& input) { return input.data == call.out[i].data; };
      if (requests[i] == mxnet::kWriteInplace &&
          std::none_of(call.in.begin(), call.in.end(), is_output)) {
        return true;
      }
    }
    return shield.is_needed(call);
  }

  void run_shielded_stock(const Shield& shield, Call& call) const {
    const StockLoops loops = count_stock_call(call);
    shield.run(call, [](const Call& safe) {
      safe.engine->run_stock(safe);
      return true;
    });
  }

  static Index elements_of(const Call& call) {
    Index elements = 0;
    for (const Tensor& input : call.in) elements += input.size;
    for (const Tensor& output : call.out) elements += output.size;
    return elements;
  }

  StockLoops count_stock_call(const Call& call) const {
    ++treated_.stock_calls;
    return StockLoops(elements_of(call));
  }

  const Treated& treated_;
  const Operator& ours_;
  const StockFunctions<State> stock_;
  const abi::InPlacePairs in_place_pairs_;
  const abi::InferStorage stock_storage_;
  const bool is_legacy_, mutates_inputs_, infers_shapes_, stock_takes_layouts_;
};

// Returns whether the operator has functions of this kind.
template <class State>
bool prepare_adapter(const Treated& treated, const std::string& kind, Changes& changes) {
  using Dense = abi::Compute<State, Blobs>;
  using General = abi::Compute<State, Arrays>;
  static const AttributeTable<Dense> dense(kind + "<cpu>");
  static const AttributeTable<General> general(kind + "Ex<cpu>");
  const nnvm::Op* op = treated.op;
  const bool is_new = treated.ours.new_outputs > 0;
  if (!dense.has(op) && !general.has(op) && !is_new) return false;

  StockFunctions<State> stock{dense.get(op), general.get(op)};
  if constexpr (std::is_same_v<State, abi::Attributes>) {
    if (stock.general) stock.general = shield_sparse_calls(op, stock.general);
  }
  const auto* adapter = new Adapter<State>(treated, stock);
  const auto forward = [adapter](auto&&... arguments) { return (*adapter)(arguments...); };
  const bool takes_layouts = treated.ours.accepted_layouts != Layouts::kRowMajor;
  if (dense.has(op) || is_new) changes.push_back(dense.prepare(op, Dense::of(forward)));
  if (general.has(op) || takes_layouts)
    changes.push_back(general.prepare(op, General::of(forward)));
  if (takes_layouts) {
    changes.push_back(compute_tables().storage.prepare(op, abi::InferStorage::of(forward)));
    changes.push_back(compute_tables().onednn.prepare(op, true));
  }
  return true;
}

// Every legacy operator declares how it runs, though only a few do so in a special way.
bool is_ordinary_legacy(std::string name) {
  const std::string prefix = "_backward_";
  if (name.rfind(prefix, 0) == 0) name.erase(0, prefix.size());
  return dmlc::Registry<mxnet::OperatorPropertyReg>::Find(name) && name != "_NDArray" &&
         name != "_Native" && name != "_CrossDeviceCopy";
}

}  // namespace

void prepare_compute(const Treated& treated, Changes& changes) {
  const ComputeTables& tables = compute_tables();
  const Operator& ours = treated.ours;
  // These run subgraphs, copy between devices or call back, before their arrays are ready.
  const bool is_adapted =
      (!tables.execution.has(treated.op) || is_ordinary_legacy(treated.op->name)) &&
      (prepare_adapter<abi::Attributes>(treated, "FCompute", changes) ||
       prepare_adapter<mxnet::OpStatePtr>(treated, "FStatefulCompute", changes));
  if (!is_adapted && (ours.run || ours.check_values)) {
    throw std::runtime_error(ours.name + " has no compute function to replace");
  }
  if (is_adapted) changes.push_back([&treated] { allow_plans(treated); });
  if (ours.needs_generators) {
    const auto request =
        [&ours, stock = tables.resources.get(treated.op)](const abi::Attributes& attributes) {
          auto wanted = stock ? stock(attributes) : std::vector<mxnet::ResourceRequest>();
          if (ours.needs_generators(Keywords(&attributes))) {
            wanted.push_back(mxnet::ResourceRequest::kParallelRandom);
          }
          return wanted;
        };
    changes.push_back(tables.resources.prepare(treated.op, abi::RequestResources::of(request)));
  }
  // A GPU function shares the request.
  if (!ours.needs_temporary_space && tables.resources.has(treated.op) &&
      !tables.gpu.has(treated.op)) {
    const auto none = [](const abi::Attributes&) { return std::vector<mxnet::ResourceRequest>(); };
    changes.push_back(tables.resources.prepare(treated.op, abi::RequestResources::of(none)));
  }
}

}  // namespace extension
