// RNN, LSTM and GRU layers run on packed weights.
#include "fusion/ending.h"
#include "fusion/rules/rules.h"
#include "ops/nn/rnn.h"

namespace extension::fusion {
namespace {

template <kernels::Isa isa>
void run(const RecurrentNetwork& net, Id origin, const std::vector<Place>& in,
         const std::vector<Place>& out, Frame& frame) {
  const Tensor data = frame.tensor(in[0]);
  const Index steps = data.shape[0], batch = data.shape[1], size = net.cell.size;
  const Index width = net.cell.gates() * size, rows = steps * batch;
  const auto weights = net.split<const float>(frame.floats(in[1]), data.shape[2]);
  const auto product = [&](Index inputs) {
    const inference::Grid grid{1, {1, 1, rows}};
    return inference::Convolution{grid, grid, inference::kOnePixel, inputs, width};
  };
  int purpose = kResults;
  const auto packed = [&](const float* matrix, Index inputs) {
    const auto pack = [&](Store::Entry& entry) {
      inference::Direct<isa>::pack(product(inputs), matrix, static_cast<float*>(entry.data));
    };
    const Index bytes = inference::Direct<isa>::packed_size(product(inputs)) * sizeof(float);
    return static_cast<const float*>(frame.kept(origin, purpose++, {in[1]}, bytes, pack).data);
  };

  Buffer buffers[5];
  float* states[2];
  for (size_t i : {0, 1}) {
    Tensor state = frame.tensor(in[2]);
    state.data = states[i] =
        i + 1 < out.size() ? frame.floats(out[i + 1]) : buffers[i].reserve<float>(state.size);
    if (i + 2 < in.size()) copy_to(state, frame.tensor(in[i + 2]));
  }
  float* const gates = buffers[2].reserve<float>(net.directions * rows * width);
  std::vector<float> factors;
  Rows input{data.as<float>(), data.shape[2]};
  for (Index layer = 0; layer < net.layers; ++layer) {
    float* output = layer + 1 == net.layers
                        ? frame.floats(out[0])
                        : buffers[3 + layer % 2].reserve<float>(rows * net.output_size());
    std::vector<inference::Recurrence> directions;
    for (Index side = 0; side < net.directions; ++side) {
      const Index i = layer * net.directions + side, first = i * batch * size;
      const Rows sums{gates + side * rows * width, width};
      inference::Direct<isa>::run(product(input.stride), input,
                                  packed(weights[i].input, input.stride),
                                  plain_finish(sums, width, factors));
      directions.push_back({net.cell,
                            steps,
                            batch,
                            side == 1,
                            packed(weights[i].state, size),
                            weights[i].input_bias,
                            weights[i].state_bias,
                            states[0] + first,
                            states[1] + first,
                            sums,
                            {output + side * size, net.output_size()}});
    }
    inference::Recurrent<isa>::run(directions);
    input = {output, net.output_size()};
  }
}

Step compile(const Node& node, Builder& builder) {
  std::vector<Place> in, out;
  for (const Id value : node.in) in.push_back(builder.row_major(value));
  for (const Id value : node.out) out.push_back(builder.result(value));
  builder.count_work(builder[node.in[0]].view().extent(0, 2) * builder[node.in[1]].size() /
                     kProductsPerElement);
  return [=, origin = node.origin, net = RecurrentNetwork(node.keywords())](Frame& frame) {
    kernels::dispatch([&](auto isa) { run<isa>(net, origin, in, out, frame); });
  };
}

}  // namespace

bool pack_recurrent(Graph& graph, Node& node) {
  if (node.op != "RNN" || !graph.has_floats(node) || !graph[node.in[1]].is_constant) return false;
  const RecurrentNetwork net(node.keywords());
  return !net.projection && !net.has_lengths && node.claim(compile);
}

}  // namespace extension::fusion
