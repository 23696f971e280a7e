#include <new>

#include "open_engine.h"
#include "runtime/pool.h"

namespace extension {
namespace {

void allocate_from_pool(void*, abi::Allocation* allocation) {
  allocation->dptr = nullptr;
  try {
    if (allocation->size > 0) allocation->dptr = kernels::pool::allocate(allocation->size);
  } catch (const std::bad_alloc&) {
    throw dmlc::Error("MXNetError: Failed to allocate CPU Memory");
  }
}

void release_to_pool(void*, abi::Allocation allocation) { kernels::pool::release(allocation.dptr); }

void empty_pool(void*) { kernels::pool::empty(); }

}  // namespace

Changes prepare_memory_pool() {
  const auto replace = [](auto* original, auto* ours) {
    return abi::override_method(abi::storage_vtable, abi::kStorageVtableEntries, original, ours);
  };
  return {replace(abi::allocate, allocate_from_pool), replace(abi::release, release_to_pool),
          replace(abi::release_now, release_to_pool), replace(abi::release_all, empty_pool)};
}

}  // namespace extension
