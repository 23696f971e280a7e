// Mends the copies that pass by the operators' compute functions.
#pragma once

#include "feature.h"

namespace extension {

void prepare_copies(Changes& changes);

}  // namespace extension
