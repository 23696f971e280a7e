// Keeps some large freed blocks, since a new one costs a page fault for every 4 KiB: more than most
// operators take. Blocks come from the C library, so either side may free the other's.
#pragma once

#include <cstddef>

namespace kernels::pool {

// Uninitialised, and starts on a cache line. Throws std::bad_alloc.
void* allocate(std::size_t bytes);
void release(void* block);

// Gives every kept block back to the system.
void empty();

}  // namespace kernels::pool
