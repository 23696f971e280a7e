// The caches do not record use, so they are emptied whole. Only shapes that were never seen before
// count towards that: a network of any size soon has none left, and then keeps its primitives.
#include "policy/primitive_caches.h"

#include <cxxabi.h>

#include <bitset>
#include <cstdlib>

#include "abi/loaded_binary.h"
#include "abi/primitive_cache.h"

namespace extension {
namespace {

// A primitive takes about 80 KB. oneDNN itself keeps the last 1,024, so they are quick to restore.
constexpr size_t kMostNewPrimitives = 512;
constexpr size_t kMostPrimitives = 4096;

struct ThreadCaches {
  static constexpr int kHashBits = 19;

  size_t size() const {
    size_t total = 0;
    for (const auto& cache : caches) total += cache.size();
    return total;
  }

  // May rarely mistake a new call for an old one.
  bool is_new(const void* operator_identity, const Call& call) {
    auto hash = reinterpret_cast<std::uint64_t>(operator_identity);
    for (const Tensor& input : call.in) {
      for (int axis = 0; axis < input.ndim; ++axis) {
        hash = (hash ^ hash >> 29 ^ input.shape[axis]) * 0x9e3779b97f4a7c15;
      }
    }
    const size_t place = hash >> (64 - kHashBits);
    if (seen[place]) return false;
    if (++seen_count > seen.size() / 16) seen.reset(), seen_count = 0;
    return seen[place] = true;
  }

  std::vector<abi::PrimitiveCache> caches;
  size_t last_size = 0, new_primitives = 0, seen_count = 0;
  std::bitset<1 << kHashBits> seen;
};

thread_local std::unique_ptr<ThreadCaches> thread_caches;

int note_thread_local(void (*destructor)(void*), void* object, void* library) noexcept {
  if (abi::PrimitiveCache::is_destructor_of_one(destructor)) {
    if (!thread_caches) thread_caches = std::make_unique<ThreadCaches>();
    thread_caches->caches.emplace_back(object, destructor);
  }
  return __cxxabiv1::__cxa_thread_atexit(destructor, object, library);
}

}  // namespace

Changes prepare_primitive_caches() {
  if (std::getenv("MXNET_MKLDNN_CACHE_NUM")) return {};
  return {abi::redirect(ENGINE_AT_THREAD_EXIT, reinterpret_cast<void*>(note_thread_local))};
}

void trim_primitive_caches(const void* operator_identity, const Call& call) {
  if (!thread_caches) return;
  ThreadCaches& own = *thread_caches;
  const size_t size = own.size();
  if (size == own.last_size) return;
  if (own.is_new(operator_identity, call)) own.new_primitives += size - own.last_size;
  own.last_size = size;
  if (own.new_primitives < kMostNewPrimitives && size < kMostPrimitives) return;
  for (auto& cache : own.caches) cache.clear();
  own.last_size = own.new_primitives = 0;
}

}  // namespace extension
