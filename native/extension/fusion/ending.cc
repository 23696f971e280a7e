#include "fusion/ending.h"

#include <cmath>

namespace extension::fusion {
namespace {

Step compile_ending_alone(const Node& node, Builder& builder) {
  const Place in = builder.channels_last(node.in[0]);
  const Index channels = builder[node.in[0]].shape[1], rows = builder[node.in[0]].size() / channels;
  return [=, ending = CompiledEnding(node, builder)](Frame& frame) {
    kernels::dispatch([&](auto isa) {
      inference::Channelwise<isa>::run(rows, channels, frame.rows(in), ending(frame));
    });
  };
}

}  // namespace

CompiledEnding::CompiledEnding(const Node& node, Builder& builder)
    : ending_(node.ending),
      origin_(node.origin),
      channels_(builder[node.out[0]].shape[node.channel_axis]) {
  const Ending& given = node.ending;
  for (const Id id :
       {given.bias, given.gamma, given.beta, given.mean, given.variance, given.slopes}) {
    parameters_.push_back(builder.row_major(id));
  }
  before_ = builder.by_channel(given.before, node.channel_axis);
  after_ = builder.by_channel(given.after, node.channel_axis);
  out_ = builder.result(node.out[0], node.channel_axis);
}

inference::Finish CompiledEnding::operator()(Frame& frame) const {
  const Index length = channels_ + inference::kWidest;
  const auto make = [&](Store::Entry& entry) {
    float* factors = static_cast<float*>(entry.data);
    std::fill_n(factors, 3 * length, 0.f);
    const float* values[6];
    for (int i = 0; i < 6; ++i) values[i] = frame.floats(parameters_[i]);
    const auto [bias, gamma, beta, mean, variance, slopes] = values;
    const bool has_one_slope = slopes && frame.tensor(parameters_[5]).size == 1;
    for (Index i = 0; i < channels_; ++i) {
      double scale = 1, shift = bias ? bias[i] : 0;
      if (variance) {
        scale = (gamma ? gamma[i] : 1) / std::sqrt(variance[i] + ending_.epsilon);
        shift = (shift - mean[i]) * scale + beta[i];
      }
      factors[i] = scale, factors[length + i] = shift;
      factors[2 * length + i] = slopes ? slopes[has_one_slope ? 0 : i] : ending_.slope;
    }
  };
  const auto* factors = static_cast<const float*>(
      frame.kept(origin_, kFactors - out_.value, parameters_, 3 * length * sizeof(float), make)
          .data);
  return {factors,         factors + length, factors + 2 * length, ending_.activation,
          ending_.lowest,  ending_.highest,  frame.rows(before_),  frame.rows(after_),
          frame.rows(out_)};
}

Node* layer_to_end(Graph& graph, Node& node, Id input,
                   const std::function<bool(const Node&)>& suits) {
  if (!graph.has_floats(node) || !graph.has_one_result(node)) return nullptr;
  Node* layer = graph.private_producer(input);
  if (layer && layer->channel_axis >= 0 && suits(*layer)) return &graph.absorb(*layer, node);
  Node alone = node;
  alone.channel_axis = 1, alone.compile = compile_ending_alone;
  alone.in = {input}, alone.out.resize(1);
  if (!graph[input].has_channels_last || !suits(alone)) return nullptr;
  graph[node.out[0]].has_channels_last = true;
  return &(node = std::move(alone));
}

}  // namespace extension::fusion
