// Moves rows between a table of shape (outer, length, inner) and a selection from it, of shape
// (outer, number of indices, inner).
#pragma once

#include <vector>

#include "runtime/index.h"

namespace kernels {

struct Selection {
  Index outer, length, inner;
  // Each is in [0, length).
  std::vector<Index> indices;

  Index count() const { return indices.size(); }
};

void gather_rows(const Selection&, Index element_bytes, const char* table, char* selected);

// Of the rows with one index, the last stays.
void scatter_rows(const Selection&, Index element_bytes, const char* selected, char* table);

// Adds in the order of the indices, to zeros if `clears`. T is float, double or std::uint64_t.
template <class T>
void add_rows(const Selection&, const T* selected, T* table, bool clears);

}  // namespace kernels
