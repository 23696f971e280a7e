// Checks of calls that have a sparse array, which no descriptor sees.
#pragma once

#include <string>
#include <vector>

#include "call/keywords.h"
#include "call/tensor.h"

namespace extension {

struct StoredArray : Shape {
  // All elements of a dense array, and the stored ones of a sparse one.
  Tensor values;
  // Of a CSR matrix, and otherwise empty.
  Tensor column_indices;
};

using SparseCheck = void (*)(const std::vector<StoredArray>& inputs, const Keywords& keywords);

// Null if the operator has none.
SparseCheck sparse_check_for(const std::string& name);

}  // namespace extension
