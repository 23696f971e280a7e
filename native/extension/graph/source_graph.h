// A user's graph, in the order in which it runs, and the fusion::Graph that it gives at some
// shapes.
#pragma once

#include <nnvm/symbolic.h>

#include <map>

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
    bool is_quantized = false;
  };
  static std::vector<const nnvm::Node*> variables_of(const nnvm::Symbol& symbol);
  fusion::Ids read(const nnvm::Symbol& symbol, const fusion::Ids& arguments);
  fusion::Ids add_node(const nnvm::Node& node, const fusion::Ids& in);
  const nnvm::Node& made_node(const char* op, const KeywordList& keywords, const std::string& name);
  // In graph/quantized_nodes.cc. Nothing, unless the engine has fused or quantised the node.
  std::optional<fusion::Ids> read_special(nnvm::Node& node, const fusion::Ids& in);
  fusion::Ids float_operands(const fusion::Ids& in, size_t count);
  void infer(abi::Shapes& shapes, abi::Types& types) const;

  const nnvm::Symbol symbol_;
  std::vector<Node> nodes_;
  fusion::Ids outputs_;
  std::vector<nnvm::ObjectPtr> made_;
  std::map<fusion::Id, fusion::Range> ranges_;
  fusion::Ids must_be_floats_;
  std::vector<bool> is_parameter_;
  fusion::Id values_ = 0;
};

}  // namespace extension
