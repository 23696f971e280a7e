#pragma once

#include <cstdint>

namespace kernels {

using Index = std::int64_t;

}  // namespace kernels
