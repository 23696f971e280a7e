#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// Of a row-major matrix.
template <Isa, class T>
struct ColumnSums {
  // The order of the additions depends on the shape alone.
  static void sum(Index rows, Index columns, const T* matrix, T* sums);
};

}  // namespace kernels
