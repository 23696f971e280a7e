// Convolutions by the kernels of fused graphs, with the channels last.
#pragma once

#include "call/operator.h"
#include "inference/layers.h"

namespace extension {

namespace inference = kernels::inference;

inference::Grid grid_of(Shape images);
inference::Window window_of(const Keywords& keywords, int axes);

// oneDNN's forward pass is slow with a stride, by more than it takes to pack the weights each time.
extern const BlockedRun kPackedDeconvolution;

}  // namespace extension
