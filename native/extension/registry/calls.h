// The way from a front end's call of one operator to the engine's queue.
#pragma once

#include "feature.h"

namespace extension {

void prepare_calls(Changes& changes);

}  // namespace extension
