#pragma once

#include "feature.h"

namespace extension {

// Takes the engine's CPU arrays from the kernels' pool, which Context.empty_cache() empties.
Changes prepare_memory_pool();

}  // namespace extension
