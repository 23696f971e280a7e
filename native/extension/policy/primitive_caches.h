// Bounds the caches of oneDNN primitives, which otherwise grow with every new shape.
#pragma once

#include "call/call.h"
#include "feature.h"

namespace extension {

Changes prepare_primitive_caches();

// To be called after each stock operator that may have used oneDNN.
void trim_primitive_caches(const void* operator_identity, const Call& call);

}  // namespace extension
