// The operators that only queue their work, or hand it to a thread of their own. No adapter can
// shield them, as their arrays are not ready when they are called.
#pragma once

#include "feature.h"

namespace extension {

void prepare_queued_operators(Changes& changes);

}  // namespace extension
