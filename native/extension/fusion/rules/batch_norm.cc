// With moving statistics, BatchNorm only scales and shifts each channel.
#include "fusion/ending.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {

bool fold_batch_norm(Graph& graph, Node& node) {
  if (!node.is_one_of({"BatchNorm", "_contrib_SyncBatchNorm"})) return false;
  const Keywords keywords = node.keywords();
  const Ids in = node.in;
  const int axis = checked_axis(keywords.integer("axis").value_or(1), graph[in[0]].shape.size());
  Node* layer = layer_to_end(graph, node, in[0], [&](const Node& layer) {
    return layer.channel_axis == axis && layer.ending.is_open() && layer.ending.mean == kNone;
  });
  if (!layer) return false;
  Ending& ending = layer->ending;
  ending.gamma = keywords.flag("fix_gamma", true) ? kNone : in[1];
  ending.beta = in[2], ending.mean = in[3], ending.variance = in[4];
  ending.epsilon = keywords.real("eps").value_or(1e-3);
  return true;
}

}  // namespace extension::fusion
