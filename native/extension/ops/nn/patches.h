// Convolutions and their transposes as products with a matrix of patches, for float and double.
#pragma once

#include "call/operator.h"

namespace extension {

// These take the calls of Convolution and _backward_Convolution or, with `kIsTransposed`, those of
// Deconvolution and _backward_Deconvolution.
template <class T, bool kIsTransposed>
bool forward_by_patches(Call& call);
template <class T, bool kIsTransposed>
bool backward_by_patches(Call& call);

}  // namespace extension
