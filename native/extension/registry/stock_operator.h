// Calls an operator's stock functions on the arrays of a Call.
#pragma once

#include <algorithm>
#include <type_traits>

#include "abi/arrays.h"
#include "abi/nodes.h"
#include "abi/resources.h"
#include "call/call.h"
#include "call/refusal.h"

namespace extension {

// `State` is Attributes or, for a stateful operator, OpStatePtr. Either function may be empty.
template <class State>
struct StockFunctions {
  abi::Compute<State, abi::Blobs> dense;
  // Takes sparse arrays, or oneDNN's, or sizes its own outputs.
  abi::Compute<State, abi::Arrays> general;
};

// The arrays of a call that the engine would have given to the stock `general`.
struct GeneralArguments {
  const abi::Arrays &inputs, &outputs;
  // As they were handed to the descriptor.
  const Call& call;
};

template <class State>
class StockOperator final : public Services {
 public:
  StockOperator(const StockFunctions<State>& functions, const State& state,
                const mxnet::OpContext& context, const abi::Requests& requests)
      : functions_(functions), state_(state), context_(context), requests_(requests) {}

  void prefer_general(const GeneralArguments* arguments) { general_ = arguments; }

  void run_stock(const Call& call, const KeywordList& changes) const override {
    if (!general_) return run_stock_without_onednn(call, changes);
    const abi::Arrays inputs = to_arrays(call.in, general_->call.in, general_->inputs);
    const abi::Arrays outputs = to_arrays(call.out, general_->call.out, general_->outputs);
    with_state(call, changes, [&](const State& state) {
      functions_.general(state, context_, inputs, requests_of(call), outputs);
    });
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (call.out[i].wanted()) abi::reorder_in_place(outputs[i]);
    }
  }

  void run_stock_without_onednn(const Call& call, const KeywordList& changes) const override {
    require(bool(functions_.dense), "these arguments are not supported on the CPU");
    with_state(call, changes, [&](const State& state) {
      functions_.dense(state, context_, to_blobs(call.in), requests_of(call), to_blobs(call.out));
    });
  }

  std::mt19937& generator() const override {
    return abi::generator_of(resource(mxnet::ResourceRequest::kRandom));
  }
  std::mt19937* parallel_generators() const override {
    return abi::generators_of(resource(mxnet::ResourceRequest::kParallelRandom));
  }

 private:
  template <class Body>
  void with_state(const Call& call, const KeywordList& changes, const Body& body) const {
    if (changes.empty()) return body(state_);
    if constexpr (std::is_same_v<State, abi::Attributes>) {
      body(abi::make_node(state_.op, call.keywords.with(changes))->attrs);
    } else {
      throw std::logic_error("a stateful operator's keywords cannot be changed");
    }
  }

  template <class Array>
  static abi::Blobs to_blobs(const std::vector<Array>& arrays) {
    abi::Blobs blobs;
    blobs.reserve(arrays.size());
    for (const Tensor& array : arrays) blobs.push_back(abi::to_blob(array));
    return blobs;
  }

  // An array that the descriptor left alone stays the engine's own, in the layout that it has.
  template <class Array>
  static abi::Arrays to_arrays(const std::vector<Array>& wanted, const std::vector<Array>& given,
                               const abi::Arrays& originals) {
    abi::Arrays arrays;
    for (size_t i = 0; i < wanted.size(); ++i) {
      const bool is_unchanged =
          i < given.size() && identical(wanted[i], given[i]) && wanted[i].shape == given[i].shape;
      arrays.push_back(is_unchanged ? originals[i] : mxnet::NDArray(abi::to_blob(wanted[i]), 0));
    }
    return arrays;
  }

  abi::Requests requests_of(const Call& call) const {
    abi::Requests requests;
    for (const Output& output : call.out) {
      const auto is_output = [&](const Tensor& input) { return input.data == output.data; };
      const size_t which = requests.size();
      const bool is_in_place = which < requests_.size() &&
                               requests_[which] == mxnet::kWriteInplace &&
                               std::any_of(call.in.begin(), call.in.end(), is_output);
      requests.push_back(output.request == Request::kSkip  ? mxnet::kNullOp
                         : output.request == Request::kAdd ? mxnet::kAddTo
                         : is_in_place                     ? mxnet::kWriteInplace
                                                           : mxnet::kWriteTo);
    }
    return requests;
  }

  const mxnet::Resource& resource(mxnet::ResourceRequest::Type type) const {
    for (const mxnet::Resource& candidate : context_.requested) {
      if (candidate.req.type == type) return candidate;
    }
    throw std::logic_error("the engine gives this operator no such generator");
  }

  const StockFunctions<State>& functions_;
  const State& state_;
  const mxnet::OpContext& context_;
  const abi::Requests& requests_;
  const GeneralArguments* general_ = nullptr;
};

}  // namespace extension
