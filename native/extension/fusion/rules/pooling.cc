// Pooling keeps the channels last.
#include "fusion/ending.h"
#include "fusion/rules/rules.h"
#include "ops/nn/windows.h"

namespace extension::fusion {
namespace {

inference::Pooling pooling_of(const Node& node, const Value& data, const Value& result) {
  const Keywords keywords = node.keywords();
  const inference::Grid in = grid_of(data.view());
  const inference::Window whole{{in.size[0], in.size[1], in.size[2]}, {1, 1, 1}, {}, {1, 1, 1}};
  return {in,
          grid_of(result.view()),
          keywords.flag("global_pool") ? whole : window_of(keywords, data.shape.size() - 2),
          data.shape[1],
          keywords.text("pool_type").value_or("max") == "max",
          keywords.flag("count_include_pad", true)};
}

Step compile(const Node& node, Builder& builder) {
  const auto layer = pooling_of(node, builder[node.in[0]], builder[node.out[0]]);
  const Place in = builder.channels_last(node.in[0]), out = builder.result(node.out[0]);
  return [=](Frame& frame) {
    kernels::dispatch([&](auto isa) {
      inference::Channelwise<isa>::pool(layer, frame.rows(in), frame.rows(out));
    });
  };
}

}  // namespace

bool pool_in_layout(Graph& graph, Node& node) {
  if (node.op != "Pooling") return false;
  const auto kind = node.keywords().text("pool_type").value_or("max");
  const Value& data = graph[node.in[0]];
  if ((kind != "max" && kind != "avg") || !graph.has_floats(node) || !graph.has_one_result(node) ||
      has_channels_last(node.keywords()) || (!data.has_channels_last && data.shape[1] < 8)) {
    return false;
  }
  const auto layer = pooling_of(node, data, graph[node.out[0]]);
  for (int axis = 0; axis < 3; ++axis) {
    const Index pad = layer.window.pad[axis];
    const Index last = (layer.out.size[axis] - 1) * layer.window.stride[axis] - pad;
    if (pad >= layer.window.kernel[axis] || last >= layer.in.size[axis]) return false;
  }
  graph[node.out[0]].has_channels_last = true;
  return node.claim(compile);
}

}  // namespace extension::fusion
