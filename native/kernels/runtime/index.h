#pragma once

#include <cstddef>

namespace kernels {

using Index = std::ptrdiff_t;

}  // namespace kernels
