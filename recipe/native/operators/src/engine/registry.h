// Swaps the CPU compute functions in the engine's operator registry.
#pragma once

namespace mxnet_linalg {

// Throws, having changed nothing, if the engine lacks one of the operators.
void replace_operators();

}  // namespace mxnet_linalg
