#include "graph/fused_graph.h"

#include <mxnet/imperative.h>

#include "dispatch/layouts.h"
#include "open_engine.h"
#include "policy/plan.h"
#include "policy/scheduling.h"
#include "policy/write_roles.h"
#include "runtime/parallel.h"

namespace extension {

namespace {

std::shared_ptr<const std::string> outcome_of(const std::exception& obstacle) {
  return std::make_shared<std::string>(std::string("Not fused: ") + obstacle.what());
}

}  // namespace

struct FusedGraph::Compiled {
  std::vector<Index> signature;
  std::vector<mxnet::ResourceRequest> requests;
  std::optional<fusion::Program> program;
  std::shared_ptr<const std::string> outcome;
};

struct FusedGraph::Job {
  void operator()(mxnet::RunContext place, mxnet::engine::CallbackOnComplete complete) const {
    graph->run(*this, place);
    // This destroys the job.
    complete();
  }

  std::shared_ptr<FusedGraph> graph;
  std::shared_ptr<const Compiled> compiled;
  abi::Arrays inputs, outputs;
  std::vector<mxnet::Resource> resources;
};

const SourceGraph* FusedGraph::source() {
  const std::lock_guard lock(planning_);
  if (!source_ && !obstacle_) {
    try {
      source_.emplace(std::move(symbol_));
    } catch (const std::exception& error) {
      obstacle_ = outcome_of(error);
    }
  }
  if (obstacle_) last_outcome = obstacle_;
  return source_ ? &*source_ : nullptr;
}

std::shared_ptr<const FusedGraph::Compiled> FusedGraph::compiled_for(
    const abi::ArrayPointers& inputs) {
  // The programs share their weights, and take about a millisecond to make again.
  constexpr size_t kMostPrograms = 16;
  thread_local std::vector<Index> signature;
  signature.assign(1, mxnet::Imperative::Get()->is_np_shape());
  for (const mxnet::NDArray* input : inputs) {
    signature.push_back(-1 - input->dtype());
    signature.insert(signature.end(), input->shape().begin(), input->shape().end());
  }
  const std::lock_guard lock(planning_);
  const auto found = std::find_if(recent_.begin(), recent_.end(),
                                  [&](const auto& each) { return each->signature == signature; });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return recent_.front();
  }
  const auto made = std::make_shared<Compiled>();
  made->signature = signature;
  try {
    fusion::Graph graph = source_->at_shapes(inputs, &context_, made->requests);
    fusion::apply_rules(graph);
    made->outcome =
        std::make_shared<std::string>(made->program.emplace(std::move(graph)).describe());
  } catch (const std::exception& error) {
    // If it is the caller's mistake, the engine now meets it too.
    made->outcome = outcome_of(error);
  }
  if (recent_.size() == kMostPrograms) recent_.pop_back();
  return recent_.emplace_front(made);
}

bool FusedGraph::queue(const abi::ArrayPointers& inputs, const abi::ArrayPointers& outputs) {
  const auto suits = [](const mxnet::NDArray* array) { return suits_plans(*array); };
  if (!source() || inputs.size() != source_->variables.size() ||
      !std::all_of(inputs.begin(), inputs.end(), suits)) {
    return false;
  }
  const std::shared_ptr<const Compiled> compiled = compiled_for(inputs);
  const std::optional<fusion::Program>& program = compiled->program;
  last_outcome = compiled->outcome;
  if (!program || outputs.size() != program->graph.outputs.size()) return false;

  const mxnet::Context cpu = mxnet::Context::CPU();
  Job job{shared_from_this(), compiled, {}, {}, {}};
  abi::Variables reads, writes;
  job.inputs.reserve(inputs.size());
  for (const mxnet::NDArray* input : inputs) reads.push_back(job.inputs.emplace_back(*input).var());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const fusion::Value& result = program->graph.values[program->graph.outputs[i]];
    const mxnet::TShape shape(result.shape.begin(), result.shape.end());
    const mxnet::NDArray& given = *outputs[i];
    if (given.is_none()) {
      job.outputs.emplace_back(shape, cpu, true, int(result.type));
    } else if (suits_plans(given) && given.shape() == shape && Type(given.dtype()) == result.type &&
               !std::count(reads.begin(), reads.end(), given.var()) &&
               !std::count(writes.begin(), writes.end(), given.var())) {
      job.outputs.push_back(given);
    } else {
      last_outcome.reset();
      return false;
    }
    writes.push_back(job.outputs.back().var());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]->is_none()) *outputs[i] = job.outputs[i];
  }
  for (const mxnet::ResourceRequest& request : compiled->requests) {
    writes.push_back(job.resources.emplace_back(resource_manager()->Request(cpu, request)).var);
  }

  static const nnvm::Op* const op = nnvm::Op::Get("_CachedOp");
  mxnet::Engine* engine = mxnet::Engine::Get();
  if (engine->bulk_size() > 0) engine->set_bulk_size(engine->set_bulk_size(0));
  engine->DeduplicateVarHandle(&reads, &writes);
  note_graph(op, program->work);
  const abi::Requests requests(outputs.size(), mxnet::kWriteTo);
  const Invocation invocation(op, inputs, outputs, &requests);
  abi::push_work(engine, abi::Work::owning(std::move(job)), cpu, reads, writes,
                 mxnet::FnProperty::kNormal, 0, op->name.c_str(), false);
  return true;
}

void FusedGraph::run(const Job& job, mxnet::RunContext place) {
  const std::lock_guard lock(running_);
  context_.run_ctx = place, context_.requested = job.resources;
  seen_.resize(job.inputs.size());
  std::vector<fusion::Stamp> stamps;
  for (const mxnet::NDArray& input : job.inputs) {
    Seen& seen = seen_[stamps.size()];
    const size_t version = abi::variable_of(input)->finished_writes;
    if (seen.memory.owner_before(input.ptr_) || input.ptr_.owner_before(seen.memory) ||
        seen.offset != input.byte_offset_ || seen.version != version) {
      seen = {input.ptr_, input.byte_offset_, version, store_.new_stamp()};
    }
    // Another library changes lent memory without a trace.
    stamps.push_back(abi::is_lent(input) ? 0 : seen.stamp);
  }
  std::vector<void*> outputs;
  for (const mxnet::NDArray& output : job.outputs) {
    if (abi::is_blocked(output)) {
      abi::is_part(output) ? abi::reorder_in_place(output) : abi::forget_layout(output);
    }
    outputs.push_back(abi::to_tensor(output).data);
  }
  abi::Arrays copies;
  const auto fetch = [&](int which) {
    const mxnet::NDArray& input = job.inputs[which];
    if (!abi::is_blocked(input)) return abi::to_tensor(input).data;
    return abi::to_tensor(copies.emplace_back(readable_inputs({input}, true).at(0))).data;
  };
  // A call of a few values runs on its caller's thread, whose settings are its own.
  std::optional<AwakeTeam> team;
  if (job.compiled->program->work > kernels::kWorkPerThread) team.emplace();
  job.compiled->program->run(store_, std::move(stamps), fetch, outputs);
}

}  // namespace extension
