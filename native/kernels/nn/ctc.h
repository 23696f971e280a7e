// Connectionist temporal classification of one sequence, in scaled probabilities.
#pragma once

#include <optional>
#include <vector>

#include "runtime/index.h"

namespace kernels {

// `chances` has each class's probability at each step, with the steps `stride` apart, and becomes
// the gradient of the scores. Gives nothing, and spoils it, where the numbers get too small.
std::optional<float> ctc_loss(const std::vector<Index>& word, Index blank, Index steps,
                              Index stride, float* chances);

}  // namespace kernels
