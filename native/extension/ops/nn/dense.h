// The dense layer's arithmetic, which a 1x1 convolution shares.
#pragma once

#include "call/call.h"

namespace extension {

// The inputs are rows of data, a row of weights for each unit, and perhaps the bias.
template <class T>
bool dense_forward(Call& call);

}  // namespace extension
