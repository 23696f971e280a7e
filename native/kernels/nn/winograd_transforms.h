// Between arrays and the 16 matrices that nn/winograd.h multiplies, on the calling thread.
#pragma once

#include "nn/winograd.h"

namespace kernels::winograd {

constexpr Index kPlanes = 16;

// Element (row, column) of matrix i is data[i * stride + row * ld + column].
struct Planes {
  float* data;
  Index ld, stride;
};

// Those of channels start and end at blocks.
struct Span {
  Index first, count;
};

struct Filters {
  const float* data;
  // How far apart those of neighbouring channels are.
  Index in_stride, out_stride;
  // Each is then turned by half, and it is the out channels that are neighbours in memory.
  bool is_reversed;
};

struct Transforms {
  // The rows are tiles of `out`, and the columns channels.
  void (*from_inputs)(const Images& in, const Images& out, Span tiles, Span channels, Planes);
  void (*from_gradients)(const Images& out, Span tiles, Span channels, Planes);
  bool (*to_results)(Planes, const float* bias, Span tiles, Span channels, const Images& out);

  // The rows are in channels, and the columns out channels. The first says whether any weight is 0.
  bool (*from_filters)(const Filters&, Span in, Span out, Planes);
  bool (*to_filters)(Planes, Span in, Span out, Index in_channels, float* weights);
};

const Transforms& chosen_transforms();

}  // namespace kernels::winograd
