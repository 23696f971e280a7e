#pragma once

#include <cstdlib>

namespace mxnet_linalg {

// The engine has no pool for CPU arrays, and glibc at first gives large freed blocks back to the
// system, so each result starts with a page fault for every 4 KiB: more than a batched operator
// costs. glibc stops doing so for blocks up to the largest that it has seen freed, at most 32 MiB,
// and then keeps up to twice that. Unlike mallopt, this yields to a user's own MALLOC_* settings.
inline void let_heap_reuse_large_blocks() {
  void* volatile block = std::malloc(31 << 20);
  std::free(block);
}

}  // namespace mxnet_linalg
