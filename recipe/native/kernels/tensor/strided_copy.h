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

}  // namespace kernels
