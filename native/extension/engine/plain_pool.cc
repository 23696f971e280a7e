// Where the engine keeps its own memory, the kernels' scratch comes straight from the heap.
#include <new>

#include "runtime/pool.h"

namespace kernels::pool {

constexpr std::align_val_t kCacheLine{64};

void* allocate(std::size_t bytes) { return operator new(bytes, kCacheLine); }

void release(void* block) { operator delete(block, kCacheLine); }

}  // namespace kernels::pool
