// The adapter between the engine's four kinds of CPU compute function and a descriptor.
#pragma once

#include "feature.h"
#include "registry/treated.h"

namespace extension {

void prepare_compute(const Treated& treated, Changes& changes);

}  // namespace extension
