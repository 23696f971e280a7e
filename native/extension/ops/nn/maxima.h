// The stock layers that take maxima pass over NaN.
#pragma once

#include "call/operator.h"

namespace extension {

// For `when`: whether the first input holds one, in whatever layout.
bool may_hold_nan(const Call& call);

// Runs the stock operator, and gives NaN for each window that holds one.
bool pass_on_nan(Call& call);

}  // namespace extension
