// Runs a descriptor in place of an operator's compute functions, as call/operator.h lays down.
#include <algorithm>

#include "call/shield.h"
#include "windows/arrays.h"
#include "windows/states.h"
#include "windows/treated.h"

namespace extension {
namespace {

using abi::Array;
using abi::Blob;
using abi::Vector;
using abi::Write;

template <class Range, class Test>
bool any(const Range& range, const Test& test) {
  return std::any_of(range.begin(), range.end(), test);
}

bool starts_an_input(const Call& call, const Output& output) {
  return any(call.in, [&](const Tensor& input) { return input.data == output.data; });
}

bool has_unknown_output(const Call& call) {
  return any(call.out, [](const Output& output) { return output.wanted() && !output.is_known(); });
}

// One run: the Call that the engine's arguments make, and the way back to the stock function.
template <class Subject>
class Invocation final : public Services {
  static constexpr bool kIsStateless = std::is_same_v<Subject, abi::Attributes>;

 public:
  template <class Data>
  Invocation(const abi::Compute<Subject, Blob>* stock, const Subject& subject,
             const abi::Context& context, const Vector<Data>& inputs, const Vector<Write>& writes,
             const Vector<Data>& outputs)
      : call{{}, {}, Keywords(&keywords_), this, context.is_training, context.needs_gradient, {}},
        stock_(stock),
        subject_(subject),
        context_(context),
        writes_(writes) {
    if constexpr (kIsStateless) {
      keywords_ = subject.keywords();
    } else if (auto* extension = abi::StateExtension::of(subject)) {
      call.keywords = Keywords(&extension->keywords);
      call.state = &extension->ours;
    }
    call.in.reserve(inputs.size());
    call.out.reserve(outputs.size());
    for (const Data& input : inputs) call.in.push_back(abi::to_tensor(input));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Request request = writes[i] == Write::kNothing ? Request::kSkip
                              : writes[i] == Write::kAdd   ? Request::kAdd
                                                           : Request::kWrite;
      call.out.push_back({abi::to_tensor(outputs[i]), request});
    }
  }

  // This engine has no oneDNN.
  void run_stock(const Call& changed, const KeywordList& changes) const override {
    run_stock_without_onednn(changed, changes);
  }

  void run_stock_without_onednn(const Call& changed, const KeywordList& changes) const override {
    require(stock_, "these arguments are not supported on the CPU");
    abi::Blobs inputs(changed.in), outputs(changed.out);
    std::vector<Write> writes = writes_of(changed);
    const auto run = [&](const Subject& subject) {
      (*stock_)(subject, context_, inputs.view(), Vector<Write>::view_of(writes), outputs.view());
    };
    if (changes.empty()) return run(subject_);
    if constexpr (kIsStateless) {
      run(abi::Node(subject_.op, changed.keywords.with(changes)).attributes());
    } else {
      throw std::logic_error("a stateful operator's keywords cannot be changed");
    }
  }

  std::mt19937& generator() const override { return *parallel_generators(); }
  std::mt19937* parallel_generators() const override {
    throw std::logic_error("on Windows, an operator that draws numbers must stay stock");
  }

 private:
  std::vector<Write> writes_of(const Call& changed) const {
    std::vector<Write> writes;
    for (const Output& output : changed.out) {
      const size_t which = writes.size();
      const bool is_in_place = which < writes_.size() && writes_[which] == Write::kInPlace &&
                               starts_an_input(changed, output);
      writes.push_back(output.request == Request::kSkip  ? Write::kNothing
                       : output.request == Request::kAdd ? Write::kAdd
                       : is_in_place                     ? Write::kInPlace
                                                         : Write::kAnew);
    }
    return writes;
  }

  KeywordList keywords_;

 public:
  Call call;

 private:
  const abi::Compute<Subject, Blob>* const stock_;
  const Subject& subject_;
  const abi::Context& context_;
  const Vector<Write>& writes_;
};

template <class Subject>
class Adapter {
 public:
  Adapter(const Treated& treated, const std::string& kind)
      : dense(treated.stock<abi::Compute<Subject, Blob>>(kind + "<cpu>")),
        general(treated.stock<abi::Compute<Subject, Array>>(kind + "Ex<cpu>")),
        treated_(treated),
        ours_(treated.ours),
        in_place_pairs_(treated.stock<abi::InPlacePairs>("FInplaceOption")),
        mutates_inputs_(treated.has("FMutateInputs")),
        infers_shapes_(treated.has("FInferShape")) {}

  void operator()(const Subject& subject, const abi::Context& context, const Vector<Blob>& inputs,
                  const Vector<Write>& writes, const Vector<Blob>& outputs) const {
    Invocation<Subject> invocation(dense, subject, context, inputs, writes, outputs);
    Call& call = invocation.call;
    treated_.naming_errors([&] {
      if (completes(call)) return;
      ++treated_.stock_calls;
      const Shield shield = stock_shield(subject, call);
      if (!needs_new_arguments(shield, call, writes)) {
        return (*dense)(subject, context, inputs, writes, outputs);
      }
      shield.run(call, [](const Call& safe) {
        safe.engine->run_stock(safe);
        return true;
      });
    });
  }

  // The engine chooses this one for sparse arrays, and a few operators choose it for all.
  void operator()(const Subject& subject, const abi::Context& context, const Vector<Array>& inputs,
                  const Vector<Write>& writes, const Vector<Array>& outputs) const {
    const auto is_other = [](const Array& array) { return !abi::is_dense(array); };
    if (!any(inputs, is_other) && !any(outputs, is_other)) {
      Invocation<Subject> invocation(dense, subject, context, inputs, writes, outputs);
      if (treated_.naming_errors([&] { return completes(invocation.call); })) return;
    }
    ++treated_.stock_calls;
    (*general)(subject, context, inputs, writes, outputs);
  }

  const abi::Compute<Subject, Blob>* const dense;
  const abi::Compute<Subject, Array>* const general;

 private:
  bool completes(Call& call) const { return !has_work(call) || (is_ours(call) && run_ours(call)); }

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
           any(call.out, [](const Output& output) { return output.wanted() && output.size > 0; });
  }

  bool is_ours(const Call& call) const { return ours_.run && (!ours_.suits || ours_.suits(call)); }

  bool run_ours(Call& call) const {
    const bool is_done = ours_.needs_shield
                             ? Shield{!ours_.honours_add, ours_.works_in_place}.run(call, ours_.run)
                             : ours_.run(call);
    if (is_done) ++treated_.our_calls;
    return is_done;
  }

  Shield stock_shield(const Subject& subject, const Call& call) const {
    return {ours_.run || !ours_.honours_add, mutates_inputs_ || declares_in_place(subject, call) ||
                                                 (ours_.works_in_place && !ours_.run)};
  }

  // Whether the stock operator says that each output may be the inputs that it is.
  bool declares_in_place(const Subject& subject, const Call& call) const {
    if (!in_place_pairs_) return false;
    if constexpr (std::is_same_v<Subject, abi::Attributes>) {
      for (int in = 0; in < int(call.in.size()); ++in) {
        for (int out = 0; out < int(call.out.size()); ++out) {
          if (identical(call.in[in], call.out[out]) && !declares(subject, {in, out})) return false;
        }
      }
    }
    return true;
  }

  bool declares(const abi::Attributes& attributes, std::pair<int, int> shared) const {
    abi::Pairs pairs;
    (*in_place_pairs_)(pairs, attributes);
    const bool is_listed = std::count(pairs.begin(), pairs.end(), shared) > 0;
    pairs.release();
    return is_listed;
  }

  // The engine also asks for a write in place when an input is another part of the same array.
  static bool needs_new_arguments(const Shield& shield, const Call& call,
                                  const Vector<Write>& writes) {
    if (has_unknown_output(call)) return false;
    for (size_t i = 0; i < call.out.size(); ++i) {
      if (writes[i] == Write::kInPlace && !starts_an_input(call, call.out[i])) return true;
    }
    return shield.is_needed(call);
  }

  const Treated& treated_;
  const Operator& ours_;
  const abi::InPlacePairs* const in_place_pairs_;
  const bool mutates_inputs_, infers_shapes_;
};

// Returns whether the operator has functions of this kind.
template <class Subject>
bool prepare_adapter(const Treated& treated, const std::string& kind, Changes& changes) {
  const std::string dense = kind + "<cpu>", general = kind + "Ex<cpu>";
  if (!treated.has(dense) && !treated.has(general)) return false;
  const auto* adapter = new Adapter<Subject>(treated, kind);
  const auto forward = [adapter](const auto&... arguments) { (*adapter)(arguments...); };
  const Operator& ours = treated.ours;
  if (adapter->dense) {
    changes.push_back(treated.replacing<abi::Compute<Subject, Blob>>(dense, forward));
  }
  if (adapter->general && (ours.run || ours.check_values)) {
    changes.push_back(treated.replacing<abi::Compute<Subject, Array>>(general, forward));
  }
  return true;
}

// The others run subgraphs, copy between devices or call back, before their arrays are ready.
bool is_synchronous(const Treated& treated) {
  if (!treated.has("FExecType")) return true;
  // Every legacy operator declares how it runs, and only those have this function for a GPU too.
  const auto is_named = [&](const char* part) {
    return treated.name.find(part) != std::string::npos;
  };
  return treated.has("FStatefulCompute<gpu>") && !treated.has("FStatefulComputeEx<cpu>") &&
         !is_named("_NDArray") && !is_named("_Native") && !is_named("_CrossDeviceCopy");
}

}  // namespace

void prepare_compute(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  const bool is_adapted = is_synchronous(treated) &&
                          (prepare_adapter<abi::Attributes>(treated, "FCompute", changes) ||
                           prepare_adapter<abi::State>(treated, "FStatefulCompute", changes));
  if (!is_adapted && (ours.run || ours.check_values)) {
    throw std::runtime_error(ours.name + " has no compute function to replace");
  }
  auto* resources = abi::find_attribute<abi::AnyFunction>(treated.op, "FResourceRequest");
  if (resources && !ours.needs_temporary_space) {
    changes.push_back([resources] { resources->priority = 0; });
  }
}

}  // namespace extension
