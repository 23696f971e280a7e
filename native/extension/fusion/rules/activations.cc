// A layer applies its activation as it stores its results.
#include <cmath>

#include "fusion/ending.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {
namespace {

// Sets `ending`, unless the node is no activation that an ending has.
bool describe(const Node& node, Ending& ending) {
  const Keywords keywords = node.keywords();
  const bool has_kind = node.is_one_of({"Activation", "LeakyReLU"});
  const std::string_view kind = has_kind ? keywords.text("act_type").value_or("leaky") : node.op;
  if (kind == "relu" || kind == "_npx_relu") {
    ending.activation = Activation::kClamp, ending.lowest = 0, ending.highest = INFINITY;
  } else if (kind == "clip") {
    ending.activation = Activation::kClamp;
    ending.lowest = keywords.real("a_min").value_or(NAN);
    ending.highest = keywords.real("a_max").value_or(NAN);
    return ending.lowest <= ending.highest;
  } else if (kind == "leaky" || kind == "prelu") {
    ending.activation = Activation::kLeak, ending.slope = keywords.real("slope").value_or(0.25);
    ending.slopes = kind == "prelu" ? node.in[1] : kNone;
  } else {
    ending.activation = kind == "gelu"      ? Activation::kGelu
                        : kind == "sigmoid" ? Activation::kSigmoid
                        : kind == "tanh"    ? Activation::kTanh
                                            : Activation::kNone;
  }
  return ending.activation != Activation::kNone;
}

}  // namespace

bool fuse_activation(Graph& graph, Node& node) {
  Ending wanted;
  if (!describe(node, wanted)) return false;
  const Value* slopes = wanted.slopes == kNone ? nullptr : &graph[wanted.slopes];
  Node* layer = layer_to_end(graph, node, node.in[0], [&](const Node& layer) {
    const bool suits_slopes =
        !slopes || slopes->size() == 1 || (slopes->shape.size() == 1 && layer.channel_axis == 1);
    return layer.ending.activation == Activation::kNone && layer.ending.after == kNone &&
           suits_slopes;
  });
  if (!layer) return false;
  Ending& ending = layer->ending;
  ending.activation = wanted.activation, ending.lowest = wanted.lowest;
  ending.highest = wanted.highest, ending.slope = wanted.slope, ending.slopes = wanted.slopes;
  return true;
}

}  // namespace extension::fusion
