// A user's graph, in the order in which it runs, and the fusion::Graph that it gives at some
// shapes.
#pragma once

#include <nnvm/symbolic.h>

#include "dispatch/treated.h"
#include "engine/linux/threaded_engine.h"
#include "fusion/graph.h"

namespace extension {

class SourceGraph {
 public:
  // Both throw, with the reason, for a graph that only the engine can run.
  explicit SourceGraph(nnvm::Symbol symbol);
  // Its nodes draw on `context`, which must hold a resource for each of `requests` as they run.
  fusion::Graph at_shapes(const abi::ArrayPointers& inputs, const mxnet::OpContext* context,
                          std::vector<mxnet::ResourceRequest>& requests) const;

  // In the engine's order.
  std::vector<const nnvm::Node*> variables;

 private:
  struct Node {
    const abi::Attributes* attributes;
    fusion::Ids in, out;
  };
  fusion::Ids read(const nnvm::Symbol& symbol, const fusion::Ids* arguments);
  void infer(abi::Shapes& shapes, abi::Types& types) const;

  const nnvm::Symbol symbol_;
  std::vector<Node> nodes_;
  fusion::Ids outputs_;
  std::vector<bool> is_parameter_;
  fusion::Id values_ = 0;
};

}  // namespace extension
