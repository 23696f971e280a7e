#pragma once

#include <cstdint>

namespace kernels {

// For a loop that walks through an array. The processor's own prefetching stops at each page.
[[gnu::always_inline]] inline void prefetch_ahead(const void* place) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + 2048));
}

}  // namespace kernels
