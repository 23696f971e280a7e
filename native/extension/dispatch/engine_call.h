// Makes a Call of the engine's arguments, and the stock operator's arguments of a Call.
#pragma once

#include <algorithm>
#include <type_traits>

#include "dispatch/adapter.h"

namespace extension {

// `State` is Attributes or, for a stateful operator, the engine's state. Either may be empty.
template <class State>
struct StockFunctions {
  abi::Compute<State, abi::Blobs> dense;
  // Takes sparse arrays, or oneDNN's, or sizes its own outputs.
  abi::Compute<State, abi::Arrays> general;
};

// `Data` is Blobs or Arrays.
template <class State, class Data>
class EngineCall : public Arguments {
 protected:
  static constexpr bool kIsStateless = std::is_same_v<State, abi::Attributes>;

 public:
  EngineCall(const Treated& called, const StockFunctions<State>& stock, const State& state,
             const abi::Context& context, const Data& inputs, const abi::Requests& requests,
             const Data& outputs)
      : Arguments(called, Keywords(&state), context.is_train, context.need_grad),
        stock_(stock),
        state_(state),
        context_(context),
        inputs_(inputs),
        outputs_(outputs),
        requests_(requests) {
    if constexpr (!kIsStateless) {
      static const KeywordList none;
      OurState* ours = abi::our_part_of(state);
      call.keywords = Keywords(ours ? ours->keywords : none);
      if (ours) call.state = &ours->data;
    }
    call.in.reserve(inputs.size());
    call.out.reserve(outputs.size());
    for (const auto& input : inputs) call.in.push_back(abi::to_tensor(input));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Request request = requests[i] == abi::kNullOp  ? Request::kSkip
                              : requests[i] == abi::kAddTo ? Request::kAdd
                                                           : Request::kWrite;
      call.out.push_back({abi::to_tensor(outputs[i]), request});
    }
  }

  bool may_share(int input, int output) const override {
    if constexpr (kIsStateless) {
      return treated.in_place_pairs && abi::lists(treated.in_place_pairs, state_, {input, output});
    }
    return bool(treated.in_place_pairs);
  }
  bool is_in_place(size_t output) const override {
    return output < requests_.size() && requests_[output] == abi::kWriteInplace;
  }
  bool stock_takes_given() const override { return bool(function_for_given()); }
  bool stock_takes_others() const override { return bool(stock_.dense); }
  void run_stock_as_given() const override {
    function_for_given()(state_, context_, inputs_, requests_, outputs_);
  }

  void run_stock(const Call& changed, const KeywordList& changes) const override {
    run_stock_without_onednn(changed, changes);
  }
  void run_stock_without_onednn(const Call& changed, const KeywordList& changes) const override {
    require(bool(stock_.dense), "these arguments are not supported on the CPU");
    with_state(changed, changes, [&](const State& state) {
      stock_.dense(state, context_, abi::to_blobs(changed.in), requests_of(changed),
                   abi::to_blobs(changed.out));
    });
  }

  std::mt19937& generator() const override { return generators_.single(); }
  std::mt19937* parallel_generators() const override { return generators_.parallel(); }
  bool draws_as_we_do() const override { return abi::kDrawsAsWeDo; }

 protected:
  const auto& function_for_given() const {
    return std::get<const abi::Compute<State, Data>&>(std::tie(stock_.dense, stock_.general));
  }

  template <class Body>
  void with_state(const Call& changed, const KeywordList& changes, const Body& body) const {
    if (changes.empty()) return body(state_);
    if constexpr (kIsStateless) {
      body(abi::make_node(state_.op, changed.keywords.with(changes))->attrs);
    } else {
      throw std::logic_error("a stateful operator's keywords cannot be changed");
    }
  }

  std::vector<abi::OpReqType> requests_of(const Call& changed) const {
    std::vector<abi::OpReqType> requests;
    for (const Output& output : changed.out) {
      const bool stays_in_place = is_in_place(requests.size()) && starts_an_input(changed, output);
      requests.push_back(output.request == Request::kSkip  ? abi::kNullOp
                         : output.request == Request::kAdd ? abi::kAddTo
                         : stays_in_place                  ? abi::kWriteInplace
                                                           : abi::kWriteTo);
    }
    return requests;
  }

  const StockFunctions<State>& stock_;
  const State& state_;
  const abi::Context& context_;
  const Data &inputs_, &outputs_;
  const abi::Requests& requests_;
  mutable abi::Generators generators_{context_};
};

}  // namespace extension
