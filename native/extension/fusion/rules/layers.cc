// Convolutions and dense layers run on packed weights, with the channels last, and take an ending.
#include "fusion/ending.h"
#include "fusion/rules/rules.h"
#include "nn/winograd.h"
#include "ops/nn/windows.h"

namespace extension::fusion {
namespace {

using inference::Convolution, inference::kOnePixel;

template <template <kernels::Isa> class Method>
const float* packed(const Convolution& layer, Frame& frame, Id origin, Place weights,
                    Purpose purpose = kPacked) {
  return kernels::dispatch([&](auto isa) {
    const auto pack = [&](Store::Entry& entry) {
      Method<isa>::pack(layer, frame.floats(weights), static_cast<float*>(entry.data));
    };
    const Index bytes = Method<isa>::packed_size(layer) * sizeof(float);
    return static_cast<const float*>(frame.kept(origin, purpose, {weights}, bytes, pack).data);
  });
}

bool by_winograd(const Convolution& layer, Frame& frame, Id origin, Place weights, Rows in,
                 const inference::Finish& finish) {
  return kernels::dispatch([&](auto isa) {
    using Method = inference::Winograd<isa>;
    const auto pack = [&](Store::Entry& entry) {
      const float* filters = frame.floats(weights);
      entry.is_usable = !kernels::winograd::is_mask(filters, layer.inputs * layer.outputs);
      if (entry.is_usable) Method::pack(layer, filters, static_cast<float*>(entry.data));
    };
    const Index bytes = Method::packed_size(layer) * sizeof(float);
    const Store::Entry& entry = frame.kept(origin, kTransformed, {weights}, bytes, pack);
    return entry.is_usable && Method::run(layer, in, static_cast<float*>(entry.data), finish);
  });
}

bool suits_winograd(const Convolution& layer) {
  // Below these, the transforms or the larger filters take what the products save.
  constexpr Index kFewestChannels = 16, kFewestPixels = 100;
  const inference::Window& window = layer.window;
  const auto is_plain = [&](int axis) {
    return window.kernel[axis] == 3 && window.stride[axis] == 1 && window.dilation[axis] == 1;
  };
  return is_plain(1) && is_plain(2) && layer.in.size[0] == 1 && window.taps() == 9 &&
         window.pad[0] == 0 && layer.groups == 1 && layer.out.pixels() >= kFewestPixels &&
         std::min(layer.out.size[1], layer.out.size[2]) >= 4 &&
         std::min(layer.inputs, layer.outputs) >= kFewestChannels;
}

template <template <kernels::Isa> class Method>
Step layer_step(const Node& node, Builder& builder, const Convolution& layer, Place in,
                bool tries_winograd = false) {
  const Place weights = builder.row_major(node.in[1]);
  const Index pixels = (node.op == "Deconvolution" ? layer.in : layer.out).pixels();
  builder.count_work(pixels * builder[node.in[1]].size() / kProductsPerElement);
  return [=, origin = node.origin, range = node.range,
          ending = CompiledEnding(node, builder)](Frame& frame) {
    const inference::Finish finish = ending(frame);
    const auto in_bytes = [&](auto isa) {
      const float* factor = packed<inference::Quantized>(layer, frame, origin, weights, kQuantized);
      return inference::Quantized<isa>::run(layer, *range, frame.rows(in), factor, finish);
    };
    if (range ? kernels::dispatch(in_bytes)
              : tries_winograd &&
                    by_winograd(layer, frame, origin, weights, frame.rows(in), finish)) {
      return;
    }
    const float* factor = packed<Method>(layer, frame, origin, weights);
    kernels::dispatch([&](auto isa) { Method<isa>::run(layer, frame.rows(in), factor, finish); });
  };
}

Convolution convolution_of(const Node& node, Builder& builder) {
  const Value &data = builder[node.in[0]], &result = builder[node.out[0]];
  return {grid_of(data.view()), grid_of(result.view()),
          window_of(node.keywords(), data.shape.size() - 2), data.shape[1], result.shape[1]};
}

Step compile_convolution(const Node& node, Builder& builder) {
  Convolution layer = convolution_of(node, builder);
  const Place in = builder.channels_last(node.in[0]);
  const Index groups = node.keywords().integer("num_group").value_or(1);
  if (groups == layer.inputs && groups == layer.outputs) {
    return layer_step<inference::Depthwise>(node, builder, layer, in);
  }
  layer.groups = groups, layer.inputs /= groups, layer.outputs /= groups;
  return layer_step<inference::Direct>(node, builder, layer, in, suits_winograd(layer));
}

Step compile_dense(const Node& node, Builder& builder) {
  const std::vector<Index>& weights = builder[node.in[1]].shape;
  const inference::Grid rows{1, {1, 1, builder[node.out[0]].size() / weights[0]}};
  Place in = builder.row_major(node.in[0]);
  in.stride = weights[1];
  return layer_step<inference::Direct>(node, builder,
                                       {rows, rows, kOnePixel, weights[1], weights[0]}, in);
}

Step compile_deconvolution(const Node& node, Builder& builder) {
  return layer_step<inference::Transposed>(node, builder, convolution_of(node, builder),
                                           builder.channels_last(node.in[0]));
}

bool take_layer(Graph& graph, Node& node, Compile compile, int channel_axis) {
  if (!graph.has_floats(node) || !graph[node.in[1]].is_constant) return false;
  const auto has_vnni = [](auto isa) { return inference::Quantized<isa>::is_quick(); };
  if (!kernels::dispatch(has_vnni) || !are_all(1, node.keywords(), "num_group") ||
      graph[node.in[1]].shape[1] == 1 || compile == compile_deconvolution) {
    node.range.reset();
  }
  if (node.range) node.label += " in int8";
  node.channel_axis = channel_axis;
  node.ending.bias = node.in.size() > 2 ? node.in[2] : kNone;
  graph[node.out[0]].has_channels_last = compile != compile_dense;
  return node.claim(compile);
}

bool has_channels_first(Graph& graph, const Node& node) {
  const size_t axes = graph[node.in[0]].shape.size();
  return axes >= 3 && axes <= 5 && !has_channels_last(node.keywords());
}

}  // namespace

bool pack_convolution(Graph& graph, Node& node) {
  return node.op == "Convolution" && has_channels_first(graph, node) &&
         take_layer(graph, node, compile_convolution, 1);
}

bool pack_dense(Graph& graph, Node& node) {
  return node.op == "FullyConnected" && graph[node.in[1]].shape.size() == 2 &&
         take_layer(graph, node, compile_dense, graph[node.out[0]].shape.size() - 1);
}

bool pack_deconvolution(Graph& graph, Node& node) {
  return node.op == "Deconvolution" && has_channels_first(graph, node) &&
         are_all(1, node.keywords(), "num_group") && are_all(0, node.keywords(), "target_shape") &&
         take_layer(graph, node, compile_deconvolution, 1);
}

}  // namespace extension::fusion
