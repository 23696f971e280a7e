// Once a call has come twice, with the same keywords, shapes and types, it follows a plan.
#include <mxnet/imperative.h>

#include <atomic>
#include <cstring>
#include <string_view>

#include "dispatch/empty_inputs.h"
#include "open_engine.h"
#include "policy/plan.h"
#include "policy/scheduling.h"
#include "policy/write_roles.h"

namespace extension {
namespace calls {

// Everything that a plan depends on.
class Signature {
 public:
  Signature(const nnvm::Op* op, const abi::ArrayPointers& inputs, int keywords, const char** names,
            const char** values) {
    const mxnet::Imperative& modes = *mxnet::Imperative::Get();
    add(op);
    add(modes.is_training() | modes.is_recording() << 1 | modes.is_np_shape() << 2);
    add(inputs.size());
    for (const mxnet::NDArray* input : inputs) {
      is_complete_ = is_complete_ && suits_plans(*input);
      if (!is_complete_) return;
      const mxnet::TShape& shape = input->shape();
      add(input->dtype());
      add(shape.ndim());
      add(shape.begin(), shape.ndim() * sizeof(*shape.begin()));
    }
    for (int i = 0; i < keywords; ++i) {
      for (const char* text : {names[i], values[i]}) add(text, std::strlen(text) + 1);
    }
  }

  bool is_complete() const { return is_complete_; }
  std::string_view text() const { return {bytes_, size_}; }

 private:
  template <class Value>
  void add(const Value& value) {
    add(&value, sizeof value);
  }
  void add(const void* bytes, size_t count) {
    is_complete_ = is_complete_ && count <= sizeof bytes_ - size_;
    if (!is_complete_) return;
    std::memcpy(bytes_ + size_, bytes, count);
    size_ += count;
  }

  char bytes_[1024];
  size_t size_ = 0;
  bool is_complete_ = true;
};

// Holds the newest plan whose signature leads here. Nothing waits for the lock, which a fork may
// have left taken.
class Slot {
 public:
  std::shared_ptr<Plan> find(std::string_view signature) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock && plan_ && *signature_ == signature ? plan_ : nullptr;
  }

  // So that calls which never come again, such as those with a changing number, cost no plan.
  bool sees_again(size_t hash) { return last_miss_.exchange(hash) == hash; }

  void keep(std::string_view signature, std::shared_ptr<Plan> plan) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    signature_ = std::make_unique<std::string>(signature);
    plan_.swap(plan);
  }

 private:
  std::mutex mutex_;
  std::atomic<size_t> last_miss_{0};
  std::unique_ptr<std::string> signature_;
  std::shared_ptr<Plan> plan_;
};

constexpr size_t kSlots = 4096;
// Never destroyed, as operators may be called while the process exits.
Slot* const slots = new Slot[kSlots];

std::atomic<std::uint64_t> planned{0};

// Where the next call that this thread queues is to leave its plan.
thread_local std::shared_ptr<Plan>* wanted_plan = nullptr;

mxnet::OpStatePtr queue(void* imperative, const mxnet::Context& context,
                        const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                        const abi::ArrayPointers& outputs, const abi::Requests& requests,
                        mxnet::DispatchMode mode, mxnet::OpStatePtr state) {
  refuse_guessed_shapes(attributes, inputs, outputs);
  if (auto* plan = std::exchange(wanted_plan, nullptr)) {
    *plan = Plan::of(attributes, inputs, outputs, mode);
  }
  note_call(attributes, inputs, outputs);
  const Invocation current(attributes.op, inputs, outputs, &requests);
  return abi::queue(imperative, context, attributes, inputs, outputs, requests, mode,
                    std::move(state));
}

void call(const nnvm::Op* op, int input_count, mxnet::NDArray** inputs, int* output_count,
          mxnet::NDArray*** outputs, int keywords, const char** names, const char** values) {
  const auto call_engine = [&] {
    abi::call(op, input_count, inputs, output_count, outputs, keywords, names, values);
  };
  const mxnet::Engine* engine = mxnet::Engine::Get();
  if (*outputs || input_count < 0 || !may_have_plans(op) || !abi::is_threaded(engine) ||
      engine->bulk_size() > 0) {
    return call_engine();
  }
  const abi::ArrayPointers arrays(inputs, inputs + input_count);
  const Signature signature(op, arrays, keywords, names, values);
  if (!signature.is_complete()) return call_engine();
  const size_t hash = std::hash<std::string_view>()(signature.text());
  Slot& slot = slots[hash % kSlots];

  if (const std::shared_ptr<Plan> plan = slot.find(signature.text())) {
    // As the engine's own list, it is valid until the thread's next call.
    thread_local abi::ArrayPointers handed_out;
    abi::ArrayPointers results = std::move(handed_out);
    plan->follow(arrays, results);
    planned.fetch_add(1, std::memory_order_relaxed);
    *output_count = results.size();
    *outputs = (handed_out = std::move(results)).data();
  } else if (slot.sees_again(hash)) {
    std::shared_ptr<Plan> made;
    struct Withdrawal {
      ~Withdrawal() { wanted_plan = nullptr; }
    } withdrawal;
    wanted_plan = &made;
    call_engine();
    if (!made) return;
    made->visible_outputs = *output_count;
    slot.keep(signature.text(), std::move(made));
  } else {
    call_engine();
  }
}

}  // namespace calls

Changes prepare_calls() {
  abi::CopiedAttributes::find_functions();
  return {abi::redirect(ENGINE_QUEUE, abi::queue, calls::queue),
          abi::redirect(ENGINE_CALL, abi::call, calls::call)};
}

}  // namespace extension

// How many calls have followed a plan. Only tests ask.
extern "C" [[gnu::visibility("default")]] std::uint64_t mxnet_extension_planned_calls() {
  return extension::calls::planned;
}
