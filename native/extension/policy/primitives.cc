// The caches do not record use, so they are emptied whole. Only shapes that were never seen before
// count towards that: a network of any size soon has none left, and then keeps its primitives.
#include "policy/primitives.h"

#include <cxxabi.h>
#include <omp.h>

#include <bitset>
#include <cstdlib>

#include "engine/linux/primitive_cache.h"

namespace extension {
namespace {

// A primitive takes about 80 KB. oneDNN itself keeps the last 1,024, so they are quick to restore.
constexpr size_t kMostNewPrimitives = 512;
constexpr size_t kMostPrimitives = 4096;
constexpr double kWorkForTeam = 200000;

bool bounds_caches = false;

struct ThreadCaches {
  static constexpr int kHashBits = 19;

  ~ThreadCaches() {
    for (auto& cache : caches) cache.end();
  }

  size_t size() const {
    size_t total = 0;
    for (const auto& cache : caches) total += cache.size();
    return total;
  }

  // May rarely mistake a new call for an old one.
  bool is_new(const abi::Op* op, const abi::Arrays& inputs) {
    auto hash = reinterpret_cast<std::uint64_t>(op);
    for (const mxnet::NDArray& input : inputs) {
      const Shape shape = abi::view_of(input.shape());
      for (int axis = 0; axis < shape.ndim; ++axis) {
        hash = (hash ^ hash >> 29 ^ shape.shape[axis]) * 0x9e3779b97f4a7c15;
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
// The threads that the primitives in the engine's maps were made for, and those in the spares.
thread_local int team = 0, spare_team = 0;

int note_thread_local(void (*destructor)(void*), void* object, void* library) noexcept {
  if (abi::PrimitiveCache::is_destructor_of_one(destructor)) {
    if (!thread_caches) thread_caches = std::make_unique<ThreadCaches>();
    thread_caches->caches.emplace_back(object, destructor);
  }
  return __cxxabiv1::__cxa_thread_atexit(destructor, object, library);
}

void use_caches_of_team(int threads) {
  if (threads == team) return;
  const bool is_known = threads == spare_team;
  spare_team = std::exchange(team, threads);
  if (!thread_caches) return;
  for (auto& cache : thread_caches->caches) {
    cache.swap_with_spare();
    if (!is_known) cache.clear();
  }
  thread_caches->last_size = thread_caches->size();
}

void trim_caches(ThreadCaches& own, const abi::Op* op, const abi::Arrays& inputs) {
  const size_t size = own.size();
  if (size == own.last_size) return;
  if (own.is_new(op, inputs)) own.new_primitives += size - own.last_size;
  own.last_size = size;
  if (own.new_primitives < kMostNewPrimitives && size < kMostPrimitives) return;
  for (auto& cache : own.caches) {
    for (int both = 0; both < 2; ++both) cache.clear(), cache.swap_with_spare();
  }
  own.last_size = own.new_primitives = 0;
}

}  // namespace

Changes prepare_primitive_caches() {
  return {abi::redirect(ENGINE_AT_THREAD_EXIT, reinterpret_cast<void*>(note_thread_local)),
          [] { bounds_caches = !std::getenv("MXNET_MKLDNN_CACHE_NUM"); }};
}

FewThreads::FewThreads(double work) {
  if (work >= kWorkForTeam) return;
  own_threads_ = omp_get_max_threads();
  omp_set_num_threads(1);
}

FewThreads::~FewThreads() {
  if (own_threads_ > 0) omp_set_num_threads(own_threads_);
}

Primitives::Primitives(const abi::Op* op, const abi::Arrays& inputs, double work)
    : threads_(work), op_(op), inputs_(inputs) {
  use_caches_of_team(omp_get_max_threads());
}

Primitives::~Primitives() {
  if (std::uncaught_exceptions() > earlier_errors_) abi::discard_queued_primitives();
  if (thread_caches && bounds_caches) trim_caches(*thread_caches, op_, inputs_);
}

}  // namespace extension
