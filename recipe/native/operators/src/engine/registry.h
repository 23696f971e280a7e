// Swaps the CPU compute functions in the engine's operator registry. Shape inference, type
// inference, gradient graphs and the GPU functions stay as they are.
#pragma once

namespace mxnet_linalg {

// Throws, having changed nothing, if the engine lacks one of the operators.
void replace_operators();

}  // namespace mxnet_linalg
