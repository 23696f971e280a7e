#pragma once

#include <cstdint>

#include "runtime/index.h"

namespace kernels {

constexpr Index kLineBytes = 64, kPrefetchBytes = 2048;

// For a loop that walks through an array. The processor's own prefetching stops at each page.
[[gnu::always_inline]] inline void prefetch_ahead(const void* place, Index bytes = kPrefetchBytes) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + bytes));
}

}  // namespace kernels
