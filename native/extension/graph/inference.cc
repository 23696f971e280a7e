// Leads inference with a CachedOp or an executor, from any language, to a FusedGraph.
#include <mxnet/imperative.h>

#include <atomic>
#include <unordered_map>

#include "engine/linux/graphs.h"
#include "graph/fused_graph.h"
#include "open_engine.h"

namespace extension {
namespace inference_hooks {

struct Attached {
  // Null once a monitor wants to see each operator.
  std::shared_ptr<FusedGraph> graph;
  // An executor's own arrays.
  abi::ArrayPointers inputs, outputs;
};

// Never destroyed, as graphs may be freed while the process exits.
std::mutex& mutex = *new std::mutex;
auto& attached = *new std::unordered_map<const void*, std::shared_ptr<Attached>>;
std::atomic<bool> is_profiling{false};

std::shared_ptr<Attached> find(const void* owner) {
  const std::lock_guard lock(mutex);
  const auto found = attached.find(owner);
  return found == attached.end() ? nullptr : found->second;
}

void attach(const void* owner, std::shared_ptr<Attached> given) {
  const std::lock_guard lock(mutex);
  // The earlier one is destroyed after the lock is released.
  attached[owner].swap(given);
  if (!attached[owner]) attached.erase(owner);
}

bool may_fuse() {
  FusedGraph::last_outcome.reset();
  return !is_profiling && abi::is_threaded(mxnet::Engine::Get());
}

void make_cached(void* cached, const nnvm::Symbol& symbol, const void* flags) {
  abi::make_cached(cached, symbol, flags);
  attach(cached,
         std::make_shared<Attached>(Attached{std::make_shared<FusedGraph>(symbol.Copy()), {}, {}}));
}

mxnet::OpStatePtr run_cached(void* cached, const void* shared, const abi::ArrayPointers& inputs,
                             const abi::ArrayPointers& outputs) {
  const mxnet::Imperative& modes = *mxnet::Imperative::Get();
  const auto is_new = [](const mxnet::NDArray* output) { return output->is_none(); };
  if (may_fuse() && !modes.is_training() && !modes.is_recording() &&
      std::all_of(outputs.begin(), outputs.end(), is_new)) {
    const std::shared_ptr<Attached> ours = find(cached);
    if (ours && ours->graph && ours->graph->queue(inputs, outputs)) return {};
  }
  return abi::run_cached(cached, shared, inputs, outputs);
}

// An executor with gradients must leave its results for a backward pass.
Attached examine(mxnet::Executor& executor) {
  if (executor.arg_grad_map().begin() != executor.arg_grad_map().end()) return {};
  Attached made{std::make_shared<FusedGraph>(abi::graph_of(&executor)), {}, {}};
  if (!made.graph->source()) return made;
  std::unordered_map<std::string, const mxnet::NDArray*> unclaimed;
  for (const auto* arrays : {&executor.in_arg_map(), &executor.aux_state_map()}) {
    for (const auto& [name, array] : *arrays) unclaimed[name] = &array;
  }
  for (const nnvm::Node* variable : made.graph->source()->variables) {
    const mxnet::NDArray* array = std::exchange(unclaimed[variable->attrs.name], nullptr);
    if (!array) return {};
    made.inputs.push_back(const_cast<mxnet::NDArray*>(array));
  }
  for (const mxnet::NDArray& output : executor.outputs()) {
    made.outputs.push_back(const_cast<mxnet::NDArray*>(&output));
  }
  return made;
}

void run_executor(mxnet::Executor* executor, bool is_training) {
  if (may_fuse() && !is_training) {
    std::shared_ptr<Attached> ours = find(executor);
    if (!ours) attach(executor, ours = std::make_shared<Attached>(examine(*executor)));
    if (ours->graph && ours->graph->queue(ours->inputs, ours->outputs)) return;
  }
  abi::run_executor(executor, is_training);
}

template <auto kStock, class Owner>
void watch(Owner* owner, const void* callback, bool all) {
  attach(owner, std::make_shared<Attached>());
  kStock(owner, callback, all);
}

template <auto kStock, class Owner>
void destroy(Owner* owner) {
  attach(owner, nullptr);
  kStock(owner);
}

void set_profiling(void* profiler, int is_on) {
  is_profiling = is_on;
  abi::set_profiling(profiler, is_on);
}

}  // namespace inference_hooks

Changes prepare_fusion() {
  using namespace inference_hooks;
  const auto of_executors = [](auto* original, decltype(original) ours) {
    return abi::override_method(abi::executor_vtable, abi::kExecutorVtableEntries, original, ours);
  };
  const char* starts = std::getenv("MXNET_PROFILER_AUTOSTART");
  is_profiling = starts && std::atoi(starts) != 0;
  return {
      abi::redirect(ENGINE_MAKE_CACHED, abi::make_cached, make_cached),
      abi::redirect(ENGINE_DESTROY_CACHED, abi::destroy_cached, destroy<abi::destroy_cached, void>),
      abi::redirect(ENGINE_WATCH_CACHED, abi::watch_cached, watch<abi::watch_cached, void>),
      abi::redirect(ENGINE_SET_PROFILING, abi::set_profiling, set_profiling),
      abi::override_method(abi::cached_vtable, abi::kCachedVtableEntries, abi::run_cached,
                           run_cached),
      of_executors(abi::run_executor, run_executor),
      of_executors(abi::delete_executor, destroy<abi::delete_executor>),
      of_executors(abi::watch_executor, watch<abi::watch_executor>),
  };
}

}  // namespace extension

// See FusedGraph::last_outcome. Empty if the call was of a kind that is never fused.
extern "C" [[gnu::visibility("default")]] const char* mxnet_extension_last_fusion() {
  const auto& outcome = extension::FusedGraph::last_outcome;
  return outcome ? outcome->c_str() : "";
}
