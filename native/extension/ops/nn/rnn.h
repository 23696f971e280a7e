// What the keywords of the RNN operator say.
#pragma once

#include <utility>

#include "call/operator.h"
#include "nn/recurrent.h"

namespace extension {

struct RecurrentNetwork {
  explicit RecurrentNetwork(const Keywords& given)
      : cell{kind_of(*given.text("mode")), *given.integer("state_size")},
        layers(*given.integer("num_layers")),
        directions(given.flag("bidirectional") ? 2 : 1),
        projection(given.integer("projection_size")),
        state_size(projection.value_or(cell.size)),
        dropout(given.real("p").value_or(0)),
        has_memory(cell.kind == kernels::CellKind::kLstm),
        has_lengths(given.flag("use_sequence_length")),
        gives_states(given.flag("state_outputs")) {
    require(cell.size > 0, "state_size must be positive");
    require(layers > 0, "num_layers must be positive");
    require(!projection || (has_memory && state_size > 0 && state_size <= cell.size),
            "projection_size needs an LSTM, and must be between 1 and state_size");
    const auto lowest = given.real("lstm_state_clip_min"),
               highest = given.real("lstm_state_clip_max");
    if (!lowest && !highest) return;
    require(has_memory && lowest && highest && *lowest <= *highest,
            "lstm_state_clip_min needs an LSTM, and an lstm_state_clip_max that is no lower");
    cell = {cell.kind, cell.size, true, given.flag("lstm_state_clip_nan"), *lowest, *highest};
  }

  static kernels::CellKind kind_of(std::string_view mode) {
    return mode == "lstm"       ? kernels::CellKind::kLstm
           : mode == "gru"      ? kernels::CellKind::kGru
           : mode == "rnn_tanh" ? kernels::CellKind::kTanh
                                : kernels::CellKind::kRelu;
  }

  Index output_size() const { return directions * state_size; }

  // By layer and direction. All the matrices come before all the biases.
  template <class T>
  std::vector<kernels::RecurrentWeights<T>> split(T* parameters, Index input_size) const {
    const auto take = [&](Index count) { return std::exchange(parameters, parameters + count); };
    const Index width = cell.gates() * cell.size;
    std::vector<kernels::RecurrentWeights<T>> all(layers * directions);
    for (Index i = 0; i < layers * directions; ++i) {
      all[i].input = take(width * (i < directions ? input_size : output_size()));
      all[i].state = take(width * state_size);
      all[i].projection = projection ? take(state_size * cell.size) : nullptr;
    }
    for (auto& weights : all) {
      weights.input_bias = take(width);
      weights.state_bias = take(width);
    }
    return all;
  }

  kernels::Cell cell;
  Index layers, directions;
  std::optional<Index> projection;
  Index state_size;
  float dropout;
  bool has_memory, has_lengths, gives_states;
};

}  // namespace extension
