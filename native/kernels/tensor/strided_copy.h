// Copies between two strided arrangements of the same elements, whatever their type.
#pragma once

#include <vector>

#include "runtime/index.h"

namespace kernels {

// The strides are in bytes. They may be negative, and the source's may be 0.
struct CopyAxis {
  Index length, target, source;
};

// No element may be both read and written.
void copy_strided(char* target, const char* source, Index element_bytes,
                  std::vector<CopyAxis> axes);

struct Copy {
  char* target;
  const char* source;
  std::vector<CopyAxis> axes;
};

// For copies into or out of one array, whose first axes have the same length. They advance along it
// together, so that the array passes through the caches once.
void copy_interleaved(Index element_bytes, std::vector<Copy> copies);

}  // namespace kernels
