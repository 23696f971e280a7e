// Refuses an empty input that legacy shape inference would take for one of unknown size.
#pragma once

#include "feature.h"

namespace extension {

Change refuse_guessed_shapes();

}  // namespace extension
