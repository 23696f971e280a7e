#include "policy/plan.h"

#include <mxnet/imperative.h>

#include <algorithm>
#include <unordered_map>

#include "dispatch/engine_tables.h"
#include "dispatch/layouts.h"
#include "open_engine.h"
#include "policy/scheduling.h"
#include "policy/write_roles.h"

namespace extension {
namespace plans {

struct Allowed {
  const Operator* ours;
  int priority;
};
// Never destroyed, as operators may be called while the process exits.
auto& allowed = *new std::unordered_map<const nnvm::Op*, Allowed>;

abi::Blobs blobs_of(const abi::Arrays& arrays) {
  abi::Blobs blobs;
  blobs.reserve(arrays.size());
  for (const mxnet::NDArray& array : arrays) blobs.push_back(array.data());
  return blobs;
}

}  // namespace plans

void allow_plans(const Treated& treated) {
  const EngineTables& tables = engine_tables();
  const nnvm::Op* op = treated.op;
  // Of those with a state only legacy ones, which have this attribute: others read the environment.
  if (!tables.shapes.has(op) || (tables.states.has(op) && !tables.execution.has(op))) return;
  plans::allowed[op] = {&treated.ours, tables.shapes.priority(op)};
}

bool may_have_plans(const nnvm::Op* op) {
  const auto found = plans::allowed.find(op);
  return found != plans::allowed.end() &&
         found->second.priority == engine_tables().shapes.priority(op);
}

bool suits_plans(const mxnet::NDArray& array) {
  if (!abi::is_dense(array)) return false;
  const mxnet::TShape& shape = array.shape();
  return array.ptr_->shandle.ctx == mxnet::Context::CPU() &&
         shape.ndim() >= (mxnet::Imperative::Get()->is_np_shape() ? 0 : 1) &&
         std::all_of(shape.begin(), shape.end(), [](auto length) { return length > 0; });
}

std::shared_ptr<Plan> Plan::of(const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                               const abi::ArrayPointers& outputs, mxnet::DispatchMode mode) {
  const EngineTables& tables = engine_tables();
  const nnvm::Op* op = attributes.op;
  const auto suits = [](const mxnet::NDArray* array) { return suits_plans(*array); };
  if (!std::all_of(inputs.begin(), inputs.end(), suits) || outputs.empty() ||
      !std::all_of(outputs.begin(), outputs.end(), suits) || tables.changes_inputs(attributes) ||
      tables.is_asynchronous(attributes)) {
    return nullptr;
  }
  const std::shared_ptr<Plan> plan(new Plan(attributes));
  plan->is_training_ = mxnet::Imperative::Get()->is_training();
  plan->is_recording_ = mxnet::Imperative::Get()->is_recording();
  const bool is_dense = mode == mxnet::DispatchMode::kFCompute;
  if (mode == mxnet::DispatchMode::kFComputeEx && tables.general.has(op)) {
    plan->general_ = tables.general.get(op);
    plan->takes_layouts_ = tables.onednn.get(op);
  } else if (is_dense && tables.dense.has(op)) {
    plan->dense_ = tables.dense.get(op);
  } else if (is_dense && tables.stateful.has(op) && tables.states.has(op)) {
    plan->stateful_ = tables.stateful.get(op);
    plan->create_state_ = tables.states.get(op);
    const Operator& ours = *plans::allowed.at(op).ours;
    plan->reuses_state_ = !plan->is_recording_ && ours.run && !ours.is_wrapper;
  } else {
    return nullptr;
  }
  plan->resources_ = tables.requests(attributes, mode);
  for (const mxnet::NDArray* output : outputs) {
    plan->results_.emplace_back(output->shape(), output->dtype());
  }
  plan->requests_.assign(outputs.size(), mxnet::kWriteTo);
  return plan;
}

struct Plan::Job {
  void operator()(mxnet::RunContext place, mxnet::engine::CallbackOnComplete complete) const {
    run({plan->is_recording_, plan->is_training_, place, {}, resources});
    // This destroys the job.
    complete();
  }

  void run(const mxnet::OpContext& context) const {
    const abi::Arrays copies = plan->takes_layouts_ ? abi::Arrays() : readable_inputs(inputs, true);
    const abi::Arrays& readable = copies.empty() ? inputs : copies;
    const abi::Attributes& attributes = plan->attributes_.value;
    if (plan->general_) {
      return plan->general_(attributes, context, readable, plan->requests_, outputs);
    }
    const abi::Blobs in = plans::blobs_of(readable), out = plans::blobs_of(outputs);
    plan->dense_ ? plan->dense_(attributes, context, in, plan->requests_, out)
                 : plan->stateful_(state, context, in, plan->requests_, out);
  }

  std::shared_ptr<const Plan> plan;
  abi::Arrays inputs, outputs;
  std::vector<mxnet::Resource> resources;
  mxnet::OpStatePtr state;
};

mxnet::OpStatePtr Plan::take_state(const abi::ArrayPointers& inputs) {
  // Never waits, as a fork may have left it locked.
  const std::unique_lock lock(state_mutex_, std::try_to_lock);
  if (lock && last_state_ && last_state_.unique() &&
      !reinterpret_cast<const abi::Variable*>(last_state_.get_var())->error) {
    return last_state_;
  }
  mxnet::ShapeVector shapes;
  std::vector<int> types;
  for (const mxnet::NDArray* input : inputs) {
    shapes.push_back(input->shape());
    types.push_back(input->dtype());
  }
  mxnet::OpStatePtr state = create_state_(attributes_.value, mxnet::Context::CPU(), shapes, types);
  if (lock && reuses_state_) last_state_ = state;
  return state;
}

void Plan::follow(const abi::ArrayPointers& inputs, abi::ArrayPointers& outputs) {
  const mxnet::Context cpu = mxnet::Context::CPU();
  const nnvm::Op* op = attributes_.value.op;
  Job job{shared_from_this(), {}, {}, {}, {}};
  abi::Variables reads, writes;
  job.inputs.reserve(inputs.size());
  reads.reserve(inputs.size());
  for (const mxnet::NDArray* input : inputs) {
    job.inputs.push_back(*input);
    reads.push_back(input->var());
  }
  for (const mxnet::ResourceRequest& request : resources_) {
    job.resources.push_back(resource_manager()->Request(cpu, request));
    writes.push_back(job.resources.back().var);
  }
  const mxnet::OpStatePtr state = job.state = stateful_ ? take_state(inputs) : mxnet::OpStatePtr();
  if (state) writes.push_back(state.get_var());

  struct Unclaimed {
    ~Unclaimed() {
      for (; arrays.size() > claimed; arrays.pop_back()) delete arrays.back();
    }
    abi::ArrayPointers& arrays;
    size_t claimed;
  } unclaimed{outputs, 0};
  outputs.clear();
  job.outputs.reserve(results_.size());
  for (const auto& [shape, type] : results_) {
    outputs.push_back(new mxnet::NDArray(job.outputs.emplace_back(shape, cpu, true, type)));
    writes.push_back(outputs.back()->var());
  }

  mxnet::Engine* engine = mxnet::Engine::Get();
  engine->DeduplicateVarHandle(&reads, &writes);
  note_call(attributes_.value, inputs, outputs);
  {
    const Invocation invocation(op, inputs, outputs);
    abi::push_work(engine, abi::Work::owning(std::move(job)), cpu, reads, writes,
                   mxnet::FnProperty::kNormal, 0, op->name.c_str(), false);
  }
  if (is_recording_) {
    abi::CopiedAttributes recorded(attributes_.value);
    mxnet::Imperative::Get()->RecordOp(std::move(recorded.value), inputs, outputs, state);
  }
  unclaimed.claimed = visible_outputs;
}

}  // namespace extension
