// What the layers of a fused graph share. Their arrays are float32, with the channels last.
#pragma once

#include <vector>

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels::inference {

// No vector is wider. Arrays with a value for each channel are padded by this many.
constexpr Index kWidest = 16;

// A row holds one pixel's channels, and may be part of a longer one.
struct Rows {
  float* at(Index row, Index column = 0) const { return data + row * stride + column; }

  float* data;
  Index stride;
};

// A batch of volumes. An image has a depth of 1, and a series a height of 1 too.
struct Grid {
  Index pixels() const { return count * size[0] * size[1] * size[2]; }

  Index count, size[3];
};

struct Window {
  Index taps() const { return kernel[0] * kernel[1] * kernel[2]; }

  Index kernel[3], stride[3], pad[3], dilation[3];
};

constexpr Window kOnePixel{{1, 1, 1}, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};

struct Range {
  float lowest, highest;
};

enum class Activation { kNone, kClamp, kLeak, kGelu, kSigmoid, kTanh };

// result = activation(sum * scale + shift + before) + after, while the sum is still in a register.
struct Finish {
  const float *scale, *shift, *slope;
  Activation activation;
  float lowest, highest;
  // Either may have no data. Only kClamp and kLeak go with `after`.
  Rows before, after;
  Rows out;
};

// Stores sums as they are, or with a bias. `factors` gets the memory that it points to.
Finish plain_finish(Rows out, Index channels, std::vector<float>& factors,
                    const float* bias = nullptr);

}  // namespace kernels::inference
