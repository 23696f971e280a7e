// Ways to call a stock operator that keep a fault of its own from showing.
#pragma once

#include "call/operator.h"

namespace extension {

bool run_without_onednn(Call& call);

// For one that leaves some of its results unwritten, which should be zero.
bool run_on_zeros(Call& call);

// For one that overwrites an input which is not its to change.
Run on_copy_of_input(int which);

// A sum over nothing is zero, as is the gradient of a weight for an empty batch.
bool has_empty_input(const Call& call);
bool write_zeros(Call& call);
Operator zero_when_empty(const char* name);

}  // namespace extension
