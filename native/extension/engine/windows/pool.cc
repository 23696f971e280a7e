// On Windows the engine keeps its own memory, so the kernels' scratch comes straight from the heap.
#include "runtime/pool.h"

#include <malloc.h>

#include <new>

namespace kernels::pool {

void* allocate(std::size_t bytes) {
  if (void* block = _aligned_malloc(bytes ? bytes : 1, 64)) return block;
  throw std::bad_alloc();
}

void release(void* block) { _aligned_free(block); }

}  // namespace kernels::pool
