#include "runtime/pool.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <unordered_map>
#include <vector>

namespace kernels::pool {
namespace {

using Bytes = std::ptrdiff_t;

// The C library reuses smaller blocks well enough.
constexpr Bytes kSmallestKept = 64 << 10;
constexpr Bytes kMostKept = 128 << 20;
// How far kept blocks may lift the total above the most that was ever in use.
constexpr Bytes kHeadroom = 16 << 20;

struct Block {
  void* memory;
  Bytes size;
};

// The C library keeps the pages of a block that lies inside its heap.
void return_to_system(const Block& block) {
  const std::uintptr_t page = sysconf(_SC_PAGESIZE);
  const auto begin = reinterpret_cast<std::uintptr_t>(block.memory);
  const std::uintptr_t first = (begin + page - 1) / page * page;
  const std::uintptr_t last = (begin + block.size) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
  std::free(block.memory);
}

// Huge pages spare faults, and spread an array evenly over the caches. Small pages fall on the same
// cache sets by chance, which makes a large product's speed differ from process to process.
void* allocate_anew(std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t in_huge_pages = bytes / kHugePage * kHugePage;
  void* memory;
  if (posix_memalign(&memory, in_huge_pages > 0 ? kHugePage : 64, bytes) != 0) return nullptr;
  if (in_huge_pages > 0) madvise(memory, in_huge_pages, MADV_HUGEPAGE);
  return memory;
}

struct Pool {
  // The newest block that wastes at most a quarter, as it is the likeliest to be in a cache.
  void* reuse(Bytes size) {
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(blocks.rbegin(), blocks.rend(), [&](const Block& block) {
      return block.size >= size && block.size <= size + size / 4;
    });
    if (found == blocks.rend()) return nullptr;
    const Block block = *found;
    blocks.erase(found.base() - 1);
    kept -= block.size;
    in_use += sizes_in_use[block.memory] = block.size;
    return block.memory;
  }

  void note_new(const Block& block) {
    const std::lock_guard lock(mutex);
    in_use += sizes_in_use[block.memory] = block.size;
    peak = std::max(peak, in_use);
    shrink_to(peak + kHeadroom - in_use, [](const Block& old) { std::free(old.memory); });
  }

  void keep(void* memory) {
    const std::lock_guard lock(mutex);
    const auto entry = sizes_in_use.extract(memory);
    if (!entry) return std::free(memory);
    const Block block{memory, entry.mapped()};
    in_use -= block.size;
    if (block.size > kMostKept) return std::free(block.memory);
    blocks.push_back(block);
    kept += block.size;
    shrink_to(kMostKept, return_to_system);
  }

  // The caller holds the mutex.
  void shrink_to(Bytes limit, void (*dispose)(const Block&)) {
    auto oldest = blocks.begin();
    for (; kept > limit && oldest != blocks.end(); ++oldest) {
      kept -= oldest->size;
      dispose(*oldest);
    }
    blocks.erase(blocks.begin(), oldest);
  }

  std::mutex mutex;
  std::vector<Block> blocks;
  // As they were asked for. Alignment can make the C library's much larger.
  std::unordered_map<void*, Bytes> sizes_in_use;
  Bytes kept = 0, in_use = 0, peak = 0;
};

// Never destroyed, as arrays are still freed while the process exits.
Pool& instance = *new Pool;

// Registered before the engine's handler, so the lock is taken after that has drained its queue.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { instance.mutex.lock(); }, [] { instance.mutex.unlock(); },
                   [] { instance.mutex.unlock(); });

}  // namespace

void* allocate(std::size_t bytes) {
  const bool is_large = Bytes(bytes) >= kSmallestKept;
  if (void* kept = is_large ? instance.reuse(bytes) : nullptr) return kept;
  void* memory = allocate_anew(bytes);
  if (!memory) {
    empty();
    if (!(memory = allocate_anew(bytes))) throw std::bad_alloc();
  }
  if (is_large) instance.note_new({memory, Bytes(bytes)});
  return memory;
}

void release(void* block) {
  Bytes(malloc_usable_size(block)) < kSmallestKept ? std::free(block) : instance.keep(block);
}

void empty() {
  const std::lock_guard lock(instance.mutex);
  instance.shrink_to(0, return_to_system);
}

}  // namespace kernels::pool
