// A layer adds a residual as it stores its results.
#include "fusion/ending.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {

bool fuse_sum(Graph& graph, Node& node) {
  if (!node.is_one_of({"elemwise_add", "broadcast_add", "_npi_add"})) return false;
  Id summand = node.in[0], other = node.in[1];
  if (graph[summand].shape != graph[other].shape) return false;
  const auto has_room = [](const Node& layer) {
    return layer.channel_axis >= 0 && layer.ending.after == kNone &&
           layer.ending.activation <= Activation::kLeak;
  };
  const auto lateness = [&](Id value) {
    const Node* layer = graph.private_producer(value);
    return layer && has_room(*layer) ? graph[value].producer : kNone;
  };
  if (lateness(other) > lateness(summand)) std::swap(summand, other);
  Node* layer = layer_to_end(graph, node, summand, has_room);
  if (!layer) return false;
  (layer->ending.is_open() ? layer->ending.before : layer->ending.after) = other;
  return true;
}

}  // namespace extension::fusion
