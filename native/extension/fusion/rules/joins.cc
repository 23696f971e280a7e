// The layers whose channels are concatenated store them straight into the whole.
#include <algorithm>

#include "fusion/ending.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {
namespace {

Step compile(const Node& node, Builder& builder) {
  std::vector<std::pair<Place, Index>> copies;
  Index first = 0;
  for (const Id part : node.in) {
    const Value& value = builder[part];
    if (value.whole != node.out[0] || value.first_channel != first) {
      copies.push_back({builder.channels_last(part), first});
    }
    first += value.shape[1];
  }
  const Place out = builder.result(node.out[0]);
  if (copies.empty()) return nullptr;
  return [=](Frame& frame) {
    for (const auto& [place, column] : copies) {
      const Tensor part = frame.tensor(place);
      const Rows from = frame.rows(place), to{frame.floats(out) + column, out.stride};
      parallel_for(part.size / part.shape[1], part.shape[1], [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row)
          std::copy_n(from.at(row), part.shape[1], to.at(row));
      });
    }
  };
}

}  // namespace

bool join_in_place(Graph& graph, Node& node) {
  if (!node.is_one_of({"Concat", "_npi_concatenate"}) || !graph.has_floats(node)) return false;
  const Keywords keywords = node.keywords();
  const Index axis = node.op == "Concat" ? keywords.integer("dim").value_or(1)
                                         : keywords.integer("axis").value_or(0);
  const auto has_channels_last = [&](Id part) { return graph[part].has_channels_last; };
  if (axis != 1 || std::none_of(node.in.begin(), node.in.end(), has_channels_last)) return false;
  Index first = 0;
  for (const Id id : node.in) {
    Value& part = graph[id];
    const Node* maker = part.has_channels_last ? &graph.nodes[part.producer] : nullptr;
    const bool takes_strides =
        maker && (maker->channel_axis == 1 || maker->op == "Pooling" || maker->compile == compile);
    if (takes_strides && part.whole == kNone) part.whole = node.out[0], part.first_channel = first;
    first += part.shape[1];
  }
  graph[node.out[0]].has_channels_last = true;
  return node.claim(compile);
}

}  // namespace extension::fusion
