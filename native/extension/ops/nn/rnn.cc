// The fused RNN, LSTM and GRU. oneDNN's ignores dropout, lengths and clipping, and the stock
// fallback has wrong gradients when stacked.
#include "ops/nn/rnn.h"

#include <algorithm>
#include <memory>

namespace extension {
namespace {

// Runs the layers, and keeps what their backward pass needs.
template <class T>
class Stack {
 public:
  Stack(const RecurrentNetwork& network, const Tensor& data, std::vector<Index> lengths)
      : net_(network),
        steps_(data.shape[0]),
        batch_(data.shape[1]),
        input_size_(data.shape[2]),
        lengths_(std::move(lengths)) {}

  bool can_go_backward() const { return can_go_backward_; }

  // `states` and `memories` go from the first to the last. Dropout needs a generator.
  void forward(const T* data, const T* parameters, T* states, T* memories, T* output,
               std::mt19937* generator, bool backward_follows) {
    const auto weights = net_.split(parameters, input_size_);
    passes_.resize(weights.size());
    layers_.resize(net_.layers);
    for (Index layer = 0; layer < net_.layers; ++layer) {
      const bool is_last = layer + 1 == net_.layers;
      const T* input = layer == 0 ? without_padding(data) : layers_[layer - 1].output;
      T* result = is_last ? output : layers_[layer].buffer.template reserve<T>(output_count());
      layers_[layer].output = result;
      for (Index side = 0; side < net_.directions; ++side) {
        const Index i = layer * net_.directions + side;
        passes_[i].forward(shape(layer, side), weights[i], input, state(states, i),
                           memory(memories, i), result + side * net_.state_size, backward_follows);
      }
      if (generator && !is_last) drop(*generator, layers_[layer]);
    }
    can_go_backward_ = backward_follows;
    if (!backward_follows) layers_.clear();
  }

  // `states` and `memories` go from the gradients of the last to those of the first.
  void backward(const T* data, const T* parameters, const T* gradient, T* states, T* memories,
                T* data_gradient, T* parameter_gradients) {
    const auto weights = net_.split(parameters, input_size_);
    std::vector<kernels::RecurrentWeights<T>> gradients;
    if (parameter_gradients) gradients = net_.split(parameter_gradients, input_size_);
    Buffer between[2];
    for (Index layer = net_.layers - 1; layer >= 0; --layer) {
      const T* input = layer == 0 ? without_padding(data) : layers_[layer - 1].output;
      T* below = layer == 0 ? data_gradient : between[layer % 2].reserve<T>(output_count());
      if (below) std::fill_n(below, steps_ * batch_ * shape(layer, 0).input_size, T(0));
      for (Index side = 0; side < net_.directions; ++side) {
        const Index i = layer * net_.directions + side;
        passes_[i].backward(shape(layer, side), weights[i], input,
                            gradient + side * net_.state_size, state(states, i),
                            memory(memories, i), below,
                            parameter_gradients ? &gradients[i] : nullptr);
      }
      if (layer > 0) apply_mask(layers_[layer - 1], below);
      gradient = below;
    }
  }

 private:
  struct Layer {
    Buffer buffer;
    T* output;
    // Empty without dropout.
    std::vector<char> is_dropped;
  };

  Index output_count() const { return steps_ * batch_ * net_.output_size(); }
  T* state(T* states, Index pass) const { return states + pass * batch_ * net_.state_size; }
  T* memory(T* memories, Index pass) const {
    return net_.has_memory ? memories + pass * batch_ * net_.cell.size : nullptr;
  }

  kernels::RecurrentShape shape(Index layer, Index side) const {
    return {net_.cell,       steps_,
            batch_,          layer == 0 ? input_size_ : net_.output_size(),
            net_.state_size, net_.output_size(),
            side == 1,       net_.has_lengths ? lengths_.data() : nullptr};
  }

  // Padding may hold NaN, which a gradient of zero would not cancel.
  const T* without_padding(const T* data) {
    if (!net_.has_lengths) return data;
    T* copy = padded_.reserve<T>(steps_ * batch_ * input_size_);
    for (Index row = 0; row < steps_ * batch_; ++row) {
      const Index at = row * input_size_;
      row / batch_ < lengths_[row % batch_] ? std::copy_n(data + at, input_size_, copy + at)
                                            : std::fill_n(copy + at, input_size_, T(0));
    }
    return copy;
  }

  // One draw for each value in turn, so that a seed gives the masks that float64 always had.
  void drop(std::mt19937& generator, Layer& layer) const {
    std::uniform_real_distribution<float> uniform;
    layer.is_dropped.resize(output_count());
    for (char& dropped : layer.is_dropped) dropped = uniform(generator) < net_.dropout;
    apply_mask(layer, layer.output);
  }

  void apply_mask(const Layer& layer, T* values) const {
    const T kept_share = 1 - net_.dropout;
    for (size_t i = 0; i < layer.is_dropped.size(); ++i) {
      values[i] = layer.is_dropped[i] ? 0 : values[i] / kept_share;
    }
  }

  const RecurrentNetwork net_;
  const Index steps_, batch_, input_size_;
  const std::vector<Index> lengths_;
  std::vector<kernels::RecurrentPass<T>> passes_;
  std::vector<Layer> layers_;
  Buffer padded_;
  bool can_go_backward_ = false;
};

// A working copy of `source`, or zeros if there is none.
template <class T>
T* start_from(const Tensor* source, Tensor like, Buffer& buffer) {
  like.data = buffer.reserve(like.bytes());
  source ? copy_to(like, *source) : fill_with_zeros(like);
  return like.as<T>();
}

void deliver(const Output& output, void* values) {
  Tensor source = output;
  source.data = values;
  if (output.wanted()) copy_to(output, source);
}

// The inputs are the data, the parameters, the state, and perhaps the memory and the lengths.
template <class T>
bool forward(Call& call) {
  const RecurrentNetwork net(call.keywords);
  const Tensor& data = call.in[0];
  std::vector<Index> lengths;
  if (net.has_lengths)
    lengths = checked_integers(call.in.back(), 0, data.shape[0], "sequence_length");
  const auto stack = std::make_shared<Stack<T>>(net, data, lengths);
  *call.state = stack;

  Buffer buffers[3];
  T* states = start_from<T>(&call.in[2], call.in[2], buffers[0]);
  T* memories = net.has_memory ? start_from<T>(&call.in[3], call.in[3], buffers[1]) : nullptr;
  T* output = call.out[0].wanted() ? call.out[0].as<T>() : buffers[2].reserve<T>(call.out[0].size);
  stack->forward(data.as<T>(), call.in[1].as<T>(), states, memories, output,
                 call.is_training && net.dropout > 0 ? &call.engine->generator() : nullptr,
                 call.is_training || call.needs_gradient);
  if (net.gives_states) deliver(call.out[1], states);
  if (net.gives_states && net.has_memory) deliver(call.out[2], memories);
  return true;
}

// The inputs are the data, the parameters and the state; the output and its gradient; the last
// state and its gradient; and the memory, the last memory and its gradient.
template <class T>
bool backward(Call& call) {
  const RecurrentNetwork net(call.keywords);
  const auto* stack = std::any_cast<std::shared_ptr<Stack<T>>>(call.state);
  if (!stack || net.has_lengths) {
    for (const Output& output : call.out) {
      if (output.wanted()) fill_with_zeros(output);
    }
  }
  if (!stack) {
    require(call.in[2].size == 0 || (call.in[3].size == 0 && !net.gives_states),
            "needs a forward pass first");
    return true;
  }

  const T *data = call.in[0].as<T>(), *parameters = call.in[1].as<T>();
  const Tensor &state = call.in[2],
               *memory = net.has_memory ? &call.in[net.gives_states ? 7 : 5] : nullptr;
  Buffer buffers[3];
  if (!(*stack)->can_go_backward()) {
    (*stack)->forward(data, parameters, start_from<T>(&state, state, buffers[0]),
                      memory ? start_from<T>(memory, *memory, buffers[1]) : nullptr,
                      buffers[2].reserve<T>(call.in[3].size), nullptr, true);
  }
  T* states = start_from<T>(net.gives_states ? &call.in[6] : nullptr, state, buffers[0]);
  T* memories = memory
                    ? start_from<T>(net.gives_states ? &call.in[9] : nullptr, *memory, buffers[1])
                    : nullptr;
  const auto if_wanted = [&](int i) {
    return call.out[i].wanted() ? call.out[i].as<T>() : nullptr;
  };
  (*stack)->backward(data, parameters, call.in[4].as<T>(), states, memories, if_wanted(0),
                     if_wanted(1));
  deliver(call.out[2], states);
  if (memory) deliver(call.out[3], memories);
  return true;
}

bool infer_shapes(ShapeInference& shapes) {
  RecurrentNetwork{shapes.keywords};
  return shapes.run_stock();
}

// Each step of each sequence uses every parameter.
double work(const Call& call) {
  return double(call.in[0].extent(0, 2)) * call.in[1].size / kProductsPerElement;
}

const Family family([]() -> Operators {
  return {
      Operator("RNN")
          .replace(by_type(forward<float>, forward<double>))
          .costs(work)
          .shapes(infer_shapes),
      Operator("_backward_RNN").replace(by_type(backward<float>, backward<double>)).costs(work),
  };
});

}  // namespace
}  // namespace extension
