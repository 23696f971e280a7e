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

// Puts each row of a CSR matrix in order, and returns how many of its elements are in use.
Index sort_columns(Index rows, const std::int64_t* starts, std::int64_t* columns,
                   const Tensor& values);

// Null if the operator has none.
SparseCheck sparse_check_for(const std::string& name);

}  // namespace extension
