#include "fusion/graph.h"

#include <algorithm>

#include "fusion/rules/rules.h"

namespace extension::fusion {

bool Node::is_one_of(std::initializer_list<std::string_view> names) const {
  return std::find(names.begin(), names.end(), op) != names.end();
}

Node* Graph::private_producer(Id value) {
  const Value& found = values[value];
  const bool is_private = found.producer != kNone && found.readers == 1 && !found.is_constant;
  return is_private && nodes[found.producer].out[0] == value ? &nodes[found.producer] : nullptr;
}

Node& Graph::absorb(Node& earlier, Node& later) {
  values[later.out[0]].has_channels_last = values[earlier.out[0]].has_channels_last;
  earlier.label += " + " + later.label;
  earlier.out = {later.out[0]};
  later = std::move(earlier);
  earlier.is_removed = true;
  return later;
}

bool Graph::has_one_result(const Node& node) const {
  return std::all_of(node.out.begin() + 1, node.out.end(),
                     [&](Id other) { return values[other].readers == 0; });
}

bool Graph::has_floats(const Node& node) const {
  const auto is_float = [&](Id value) { return values[value].type == Type::kFloat32; };
  return std::all_of(node.in.begin(), node.in.end(), is_float) && is_float(node.out[0]);
}

void apply_rules(Graph& graph) {
  drop_identities(graph);
  // Each node goes to the first of these that takes it.
  constexpr Rule* kInOrder[] = {
      alias_view,     fold_constant,   pack_convolution, pack_dense,        pack_deconvolution,
      pack_recurrent, fold_batch_norm, fuse_activation,  fuse_sum,          pool_in_layout,
      join_in_place,  fuse_attention,  merge_heads,      chain_elementwise, broadcast_in_layout};
  for (Node& node : graph.nodes) {
    for (Rule* const rule : kInOrder) {
      if (node.is_removed || rule(graph, node)) break;
    }
  }
}

}  // namespace extension::fusion
