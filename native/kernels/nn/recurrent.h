// One direction of one recurrent layer, on arrays of (steps, batch, features).
#pragma once

#include "nn/recurrent_cell.h"
#include "runtime/buffer.h"

namespace kernels {

// Matrices have a row for each of their outputs. `projection` is null if there is none.
template <class T>
struct RecurrentWeights {
  T *input, *state, *projection, *input_bias, *state_bias;
};

struct RecurrentShape {
  Cell cell;
  Index steps, batch, input_size;
  // The cell's size, or that of its projection.
  Index state_size;
  // The distance between rows of the output, which the directions share.
  Index output_stride;
  bool is_reversed;
  // If not null, later steps of each sequence change no state and give zeros.
  const Index* lengths;
};

// Keeps what its backward pass needs.
template <class T>
class RecurrentPass {
 public:
  // `state` and an LSTM's `memory` go from their first values to their last.
  void forward(const RecurrentShape&, const RecurrentWeights<const T>&, const T* input, T* state,
               T* memory, T* output, bool backward_follows);

  // `state` and `memory` go from the gradients of the last values to those of the first. Adds to
  // `input_gradient`. It and `gradients` may be null.
  void backward(const RecurrentShape&, const RecurrentWeights<const T>&, const T* input,
                const T* output_gradient, T* state, T* memory, T* input_gradient,
                const RecurrentWeights<T>* gradients);

 private:
  Buffer gates_buffer_, history_buffer_;
  // By step and sequence. `unprojected_` is the cell's output, and `states_` what it started from.
  T *gates_, *kept_, *unprojected_, *states_;
};

}  // namespace kernels
