// What needs MXNet's headers to describe the engine's objects, which ENGINE_HAS_HEADERS says.
#pragma once

#include "dispatch/treated.h"

namespace extension {

// The engine's own fusion is applied only on request, and its operators follow their weights.
Changes prepare_stock_fusion();
// The operators that only queue their work, or hand it to a thread of their own. No adapter can
// shield them, as their arrays are not ready when they are called.
Changes prepare_queued_operators();

}  // namespace extension
