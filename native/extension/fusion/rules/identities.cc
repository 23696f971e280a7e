// Nodes that change no element in inference take no step.
#include <numeric>

#include "fusion/program.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {
namespace {

bool is_identity(Graph& graph, const Node& node) {
  if (node.op == "Dropout") {
    return node.keywords().text("mode") != "always" && graph.has_one_result(node);
  }
  return node.is_one_of({"_copy", "_np_copy", "BlockGrad", "Cast", "amp_cast"}) &&
         graph[node.in[0]].type == graph[node.out[0]].type;
}

}  // namespace

void drop_identities(Graph& graph) {
  Ids source(graph.values.size());
  std::iota(source.begin(), source.end(), 0);
  for (Node& node : graph.nodes) {
    for (Id& input : node.in) input = source[input];
    node.is_removed = is_identity(graph, node);
    if (!node.is_removed) continue;
    source[node.out[0]] = node.in[0];
    graph[node.in[0]].readers += graph[node.out[0]].readers - 1;
  }
  for (Id& output : graph.outputs) output = source[output];
}

bool is_view(const Node& node) {
  return node.is_one_of({"Reshape", "Flatten", "expand_dims", "squeeze", "reshape_like",
                         "_np_reshape", "_npx_reshape", "_np_squeeze"});
}

bool alias_view(Graph& graph, Node& node) {
  if (!is_view(node) || graph[node.in[0]].size() != graph[node.out[0]].size()) return false;
  graph[node.out[0]].is_constant = graph[node.in[0]].is_constant;
  return node.claim([](const Node& view, Builder& builder) {
    builder.alias(view.out[0], view.in[0]);
    return Step();
  });
}

}  // namespace extension::fusion
