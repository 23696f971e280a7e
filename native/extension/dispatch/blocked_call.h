// A call on arrays that oneDNN may keep in blocked layouts.
#pragma once

#include "dispatch/engine_call.h"
#include "dispatch/layouts.h"
#include "policy/primitives.h"

namespace extension {

// The only place that calls a stock function which may use oneDNN.
template <class State>
void run_general(const Treated& treated, const StockFunctions<State>& stock, double work,
                 const State& state, const abi::Context& context, const abi::Arrays& inputs,
                 const abi::Requests& requests, const abi::Arrays& outputs) {
  abi::Arrays copies = readable_inputs(inputs, !treated.takes_layouts);
  if (const int leader = treated.ours.leads_gradient;
      leader > 0 && abi::is_blocked(inputs[0]) && abi::is_blocked(inputs[leader]) &&
      !abi::have_same_layout(inputs[0], inputs[leader])) {
    if (copies.empty()) copies = inputs;
    copies[0] = inputs[0].Reorder2Default();
  }
  const Primitives primitives(treated.op, inputs, work);
  stock.general(state, context, copies.empty() ? inputs : copies, requests, outputs);
}

template <class State>
class BlockedCall final : public EngineCall<State, abi::Arrays> {
  using Base = EngineCall<State, abi::Arrays>;
  using Base::inputs_, Base::outputs_, Base::state_, Base::stock_;

 public:
  using Base::call, Base::treated;

  template <class... Given>
  explicit BlockedCall(const Given&... given) : Base(given...) {
    call.has_lent_input = any_of(inputs_, abi::is_lent);
    if (!inputs_.empty() && abi::is_blocked(inputs_[0])) {
      call.first_input_span = abi::span(inputs_[0]);
    }
  }

  bool has_blocked_input() const override { return any_of(inputs_, abi::is_blocked); }

  void make_row_major() override {
    if (!copies_.empty() || !(has_blocked_input() || any_of(outputs_, abi::is_blocked))) return;
    const FewThreads reorders(call.in.empty() ? 0 : call.in[0].size);
    copies_ = to_row_major(call, inputs_, outputs_);
    for (size_t i = 0; i < copies_.size(); ++i) call.in[i] = abi::to_tensor(copies_[i]);
    call.first_input_span.reset();
  }

  bool run_in_chosen_layouts(const BlockedRun& run) override {
    return copies_.empty() && try_blocked_run(run, call, inputs_, outputs_);
  }

  bool run_in_shared_layout(bool (*run)(Arguments&)) override {
    const Layouts accepted = treated.ours.accepted_layouts;
    const auto* leader =
        copies_.empty() ? shared_layout(accepted, call, inputs_, outputs_) : nullptr;
    if (!leader) return false;
    if (accepted == Layouts::kByChannel) call.channel_block = abi::channel_block(*leader);
    const auto followers = follow_layout(*leader, call, inputs_);
    const bool is_done = run(*this);
    call.channel_block = 1;
    for (size_t i = 0; !followers.empty() && i < inputs_.size(); ++i) {
      call.in[i] = abi::to_tensor(inputs_[i]);
    }
    for (size_t i = 0; is_done && i < outputs_.size(); ++i) {
      if (call.out[i].wanted() && outputs_[i].shape() == leader->shape()) {
        abi::adopt_layout(outputs_[i], *leader);
      }
    }
    return is_done;
  }

  // A descriptor that takes layouts gets every call here, whatever the stock operator would.
  bool stock_takes_given() const override {
    if constexpr (Base::kIsStateless) {
      if (treated.ours.accepted_layouts != Layouts::kRowMajor) {
        std::vector<int> inputs(inputs_.size()), outputs(outputs_.size());
        auto mode = mxnet::DispatchMode::kUndefined;
        infer_stock_storage(treated, state_, mxnet::cpu::kDevMask, &mode, &inputs, &outputs);
        return mode == mxnet::DispatchMode::kFComputeEx && stock_.general;
      }
    }
    return true;
  }
  bool stock_takes_others() const override { return true; }

  void run_stock_as_given() const override {
    run_general(treated, stock_, work(call), state_, this->context_, inputs_, this->requests_,
                outputs_);
  }

  void run_stock(const Call& changed, const KeywordList& changes) const override {
    if (!stock_takes_given()) return this->run_stock_without_onednn(changed, changes);
    const abi::Arrays inputs = to_arrays(changed.in, copies_.empty() ? inputs_ : copies_, inputs_);
    const abi::Arrays outputs = to_arrays(changed.out, outputs_, outputs_);
    this->with_state(changed, changes, [&](const State& state) {
      run_general(treated, stock_, work(changed), state, this->context_, inputs,
                  this->requests_of(changed), outputs);
    });
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (changed.out[i].wanted()) abi::reorder_in_place(outputs[i]);
    }
  }

 private:
  double work(const Call& of) const { return treated.ours.work ? treated.ours.work(of) : HUGE_VAL; }

  // An array that the descriptor left as it was handed over stays the engine's own, in the layout
  // that it has.
  template <class Tensors>
  static abi::Arrays to_arrays(const Tensors& wanted, const abi::Arrays& handed,
                               const abi::Arrays& originals) {
    abi::Arrays arrays;
    for (const Tensor& tensor : wanted) {
      const size_t i = arrays.size();
      const bool is_unchanged = i < handed.size() && tensor.shape == handed[i].shape().begin() &&
                                identical(tensor, abi::to_tensor(handed[i]));
      arrays.push_back(is_unchanged ? originals[i] : mxnet::NDArray(abi::to_blob(tensor), 0));
    }
    return arrays;
  }

  // Once there are any, `call` holds their shapes.
  abi::Arrays copies_;
};

}  // namespace extension
