// The adapters for what the engine asks before it runs an operator: shapes, types and gradients.
#pragma once

#include "feature.h"
#include "registry/treated.h"

namespace extension {

void prepare_graph_functions(const Treated& treated, Changes& changes);

}  // namespace extension
