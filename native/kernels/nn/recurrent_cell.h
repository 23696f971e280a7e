// One step of one sequence of a recurrent layer, apart from its matrix products.
#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

enum class CellKind { kRelu, kTanh, kLstm, kGru };

struct Cell {
  // An LSTM's are input, forget, candidate and output; a GRU's reset, update and candidate.
  Index gates() const { return kind == CellKind::kLstm ? 4 : kind == CellKind::kGru ? 3 : 1; }

  CellKind kind;
  Index size;
  // The bounds of an LSTM's memory.
  bool clips = false, clips_nan = false;
  double lowest = 0, highest = 0;
};

// `gates` and the biases hold Cell::gates() runs of Cell::size values, and the others one.
template <class T>
struct CellStep {
  // From the input's product to the gates' values.
  T* gates;
  const T *from_state, *input_bias, *state_bias, *state;
  // An LSTM's memory, updated in place.
  T* memory;
  // For the backward pass: an LSTM's earlier memory, or the state's term of a GRU's candidate.
  T* kept;
  T* output;
};

template <class T>
struct CellGradient {
  const T *gates, *kept, *state;
  // From the output's gradient to the part of the earlier state's that bypasses the product.
  T* output;
  T* memory;
  // Of the two products. They differ only in a GRU, and may otherwise be one array.
  T *from_input, *from_state;
};

template <Isa, class T>
struct RecurrentCell {
  static void forward(const Cell&, const CellStep<T>&);
  static void backward(const Cell&, const CellGradient<T>&);
};

}  // namespace kernels
