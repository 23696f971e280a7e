// A graph that runs, in inference on a CPU, as one operation of the engine.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "fusion/program.h"
#include "graph/source_graph.h"

namespace extension {

class FusedGraph : public std::enable_shared_from_this<FusedGraph> {
 public:
  explicit FusedGraph(nnvm::Symbol symbol) : symbol_(std::move(symbol)) {}

  // Null if only the engine can run it.
  const SourceGraph* source();
  // Queues a run, or returns false. Outputs that are none are made.
  bool queue(const abi::ArrayPointers& inputs, const abi::ArrayPointers& outputs);

  // What became of the last graph that this thread called: its steps, or why it was not fused.
  static inline thread_local std::shared_ptr<const std::string> last_outcome;

 private:
  struct Compiled;
  struct Job;
  // What an input held when it was last read.
  struct Seen {
    std::weak_ptr<void> memory;
    size_t offset, version;
    fusion::Stamp stamp = 0;
  };

  std::shared_ptr<const Compiled> compiled_for(const abi::ArrayPointers& inputs);
  void run(const Job& job, mxnet::RunContext place);

  // The first lock is for callers, and the second for runs.
  std::mutex planning_;
  nnvm::Symbol symbol_;
  std::optional<SourceGraph> source_;
  std::shared_ptr<const std::string> obstacle_;
  std::list<std::shared_ptr<const Compiled>> recent_;

  std::mutex running_;
  mxnet::OpContext context_{};
  fusion::Store store_;
  std::vector<Seen> seen_;
};

}  // namespace extension
