// SyncBatchNorm on the statistics of a float32 batch that lies on several CPU contexts.
#pragma once

#include "call/operator.h"

namespace extension {

bool synchronised_forward(Call& call);
bool synchronised_backward(Call& call);

}  // namespace extension
