// The layers of a fused graph. Results do not depend on the number of threads.
#pragma once

#include <vector>

#include "inference/finish.h"
#include "nn/recurrent_cell.h"

namespace kernels::inference {

// A dense layer is one whose grid has only a count, and whose window is one pixel.
struct Convolution {
  Grid in, out;
  Window window;
  // Of one group, except in a depthwise layer.
  Index inputs, outputs, groups = 1;
  // For Quantized: each float is four bytes, unsigned in the input and signed in the weights.
  bool has_bytes = false;
  float padding = 0;
};

// `weights` are row-major, as (outputs, inputs, taps). Packing does not depend on the grids.
template <Isa>
struct Direct {
  static Index packed_size(const Convolution&);
  static void pack(const Convolution&, const float* weights, float* packed);
  static void run(const Convolution&, Rows in, const float* packed, const Finish&);
};

// Each output channel comes from the input channel of its number.
template <Isa>
struct Depthwise {
  static Index packed_size(const Convolution&);
  static void pack(const Convolution&, const float* weights, float* packed);
  static void run(const Convolution&, Rows in, const float* packed, const Finish&);
};

// A transposed convolution of one group. Its `weights` are (inputs, outputs, taps).
template <Isa>
struct Transposed {
  static Index packed_size(const Convolution&);
  static void pack(const Convolution&, const float* weights, float* packed);
  static void run(const Convolution&, Rows in, const float* packed, const Finish&);
};

// For 3x3 windows of stride 1 on images, within the limits of nn/winograd.h.
template <Isa>
struct Winograd {
  static Index packed_size(const Convolution&);
  static void pack(const Convolution&, const float* weights, float* packed);
  // Returns false, with unspecified results, unless its sums are all finite.
  static bool run(const Convolution&, Rows in, const float* packed, const Finish&);
};

// A layer of one group in 8 bits. Its input is clipped to `range`.
template <Isa>
struct Quantized {
  // Whether the processor has VNNI. Without it, nothing else here may be called.
  static bool is_quick();
  static Index packed_size(const Convolution&);
  static void pack(const Convolution&, const float* weights, float* packed);
  // Returns false, having written nothing, unless the input is finite.
  static bool run(const Convolution&, Range range, Rows in, const float* packed, const Finish&);
};

struct Pooling {
  Grid in, out;
  Window window;
  Index channels;
  bool is_maximum, counts_padding;
};

template <Isa>
struct Channelwise {
  // Applies only the finish.
  static void run(Index rows, Index channels, Rows in, const Finish&);
  // Every window must hold a pixel.
  static void pool(const Pooling&, Rows in, Rows out);
};

// One direction of one recurrent layer, whose inputs' products are in `gates` already.
struct Recurrence {
  Cell cell;
  Index steps, batch;
  bool is_reversed;
  // By Direct, from the cell's state to its gates.
  const float* packed;
  const float *input_bias, *state_bias;
  // These two go from their first values to their last.
  float *state, *memory;
  Rows gates, out;
};

template <Isa>
struct Recurrent {
  static void run(const std::vector<Recurrence>& directions);
};

}  // namespace kernels::inference
