// 3x3 convolutions of stride 1 by Winograd's minimal filtering. A tile of 2x2 results takes 16
// products for each pair of channels, in place of 36. The products of all tiles and channels are
// 16 matrix products.
//
// Infinities meet in differences here, and a value that a zero weight hides leaves its rounding
// error behind. So each function returns false, with unspecified results, unless they are all
// finite and the weights that it reads are no mask.
#pragma once

#include "runtime/index.h"

namespace kernels::winograd {

// A vector of channels. The blocks of images must be multiples of it.
Index channel_block();

// In memory as (count, channels / block, height, width, block).
struct Images {
  float* data;
  Index count, channels, height, width, block;
};

// The weights are row-major, as (out's channels, in's channels, 3, 3). The padding is what the
// images' sizes imply, and the same on both sides. `bias` may be null.
bool convolve(const Images& in, const float* weights, const float* bias, const Images& out);
bool gradient_of_input(const Images& in, const float* weights, const Images& out);
bool gradient_of_weights(const Images& in, float* weights, const Images& out);

// Whether some filters hide a part of their window. A zero or two may be chance.
bool is_mask(const float* weights, Index filters);

// How many tiles cover these results.
Index tiles_of(const Images& out);

}  // namespace kernels::winograd
