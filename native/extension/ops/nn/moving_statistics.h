// The moving statistics of BatchNorm and its kin follow each training forward pass, as cuDNN's do.
// The stock CPU operators move them in the backward pass, which may never come, or come twice.
#pragma once

#include "call/operator.h"

namespace extension {

bool uses_batch_statistics(const Call& call);

// What a forward operator leaves in its third output.
enum class Spread { kVariance, kInverseDeviation };

// For a forward operator: its inputs 3 and 4 follow its outputs 1 and 2.
Around moving_statistics(Spread spread);

}  // namespace extension
