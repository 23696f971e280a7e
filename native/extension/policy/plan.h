// What the engine works out for a call before it queues it: the parsed keywords, the outputs'
// shapes and types, the function and its resources. A repeated call needs only this.
#pragma once

#include <memory>
#include <mutex>

#include "dispatch/treated.h"
#include "engine/headers/nodes.h"
#include "engine/linux/threaded_engine.h"

namespace extension {

void allow_plans(const Treated& treated);
bool may_have_plans(const nnvm::Op* op);

// Whether a plan can read or make such an array.
bool suits_plans(const mxnet::NDArray& array);

class Plan : public std::enable_shared_from_this<Plan> {
 public:
  // From a call with new outputs that the engine is about to queue. Null if it is of a kind that
  // the engine must handle each time.
  static std::shared_ptr<Plan> of(const abi::Attributes&, const abi::ArrayPointers& inputs,
                                  const abi::ArrayPointers& outputs, mxnet::DispatchMode);

  // Queues and records the call, and leaves the arrays that the caller sees in `outputs`.
  void follow(const abi::ArrayPointers& inputs, abi::ArrayPointers& outputs);

  // The rest are hidden from the caller.
  size_t visible_outputs = 0;

 private:
  struct Job;

  explicit Plan(const abi::Attributes& attributes) : attributes_(attributes) {}
  mxnet::OpStatePtr take_state(const abi::ArrayPointers& inputs);

  const abi::CopiedAttributes attributes_;
  std::vector<std::pair<mxnet::TShape, int>> results_;
  std::vector<mxnet::ResourceRequest> resources_;
  abi::Requests requests_;
  bool is_training_, is_recording_, takes_layouts_ = false, reuses_state_ = false;
  // One of these three is set.
  abi::Compute<abi::Attributes, abi::Arrays> general_;
  abi::Compute<abi::Attributes, abi::Blobs> dense_;
  abi::Compute<mxnet::OpStatePtr, abi::Blobs> stateful_;
  abi::CreateState create_state_;
  std::mutex state_mutex_;
  mxnet::OpStatePtr last_state_;
};

}  // namespace extension
