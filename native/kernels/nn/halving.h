// Max pooling by windows of 2x2 that do not overlap. NaN is the largest value.
#pragma once

#include "runtime/index.h"

namespace kernels {

// The result has `lines` of `width` values, and the data twice as many of each.
void halve_by_maxima(Index lines, Index width, const float* data, float* result);

// Each of the result's gradients goes to the first maximum of its window.
void spread_to_maxima(Index lines, Index width, const float* data, const float* gradient,
                      float* for_data);

}  // namespace kernels
