// The engine gives each thread its own generators and temporary space. They take 5 MiB, are never
// freed, all start from one seed, and are out of reach of another thread's seed. Here:
//
// - The thread that loaded the engine keeps its own generators, and so its numbers.
// - Other threads share a second set, whose seed follows from that thread's.
// - A thread that sets a seed itself gets a set of its own, as on the stock engine.
// - Each thread has temporary space for each CPU context. Sharing it would pass one thread's errors
//   to another, and make contexts wait for each other.
//
// Graphs go on using what a finished thread had, so it is lent to the next thread and never freed.
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "engine/linux/resources.h"
#include "open_engine.h"

namespace extension {
namespace resources {

using mxnet::Context;
using mxnet::Resource;
using mxnet::ResourceManager;
using mxnet::ResourceRequest;

// Only a new thread makes the engine build another.
ResourceManager* new_manager() {
  ResourceManager* made;
  std::thread([&] { made = ResourceManager::Get(); }).join();
  return made;
}

class TemporarySpace {
 public:
  TemporarySpace() {
    for (size_t i = 0; i < resources_.size(); ++i) {
      resources_[i].req = ResourceRequest::kTempSpace;
      resources_[i].var = mxnet::Engine::Get()->NewVariable();
      resources_[i].id = i;
      resources_[i].ptr_ = &spaces_[i];
    }
  }
  Resource next() { return resources_[++turn_ % resources_.size()]; }

 private:
  std::array<abi::SpaceAllocator, 4> spaces_;
  std::array<Resource, 4> resources_;
  size_t turn_ = 0;
};

using TemporarySpaces = std::map<int, TemporarySpace>;

// Never destroyed, as threads may end while the process exits.
struct Common {
  std::mutex mutex;
  std::vector<ResourceManager*> spare_managers;
  std::vector<TemporarySpaces*> spare_spaces;
  ResourceManager* shared = nullptr;
  std::uint32_t seed = 0;
  std::atomic<bool> is_seeded{false};
}& common = *new Common;

template <class Thing, class Make>
Thing* borrow(std::vector<Thing*>& spares, const Make& make) {
  const std::lock_guard lock(common.mutex);
  if (spares.empty()) return make();
  Thing* last = spares.back();
  spares.pop_back();
  return last;
}

thread_local bool is_first_thread = false;
thread_local struct Borrowed {
  ~Borrowed() {
    const std::lock_guard lock(common.mutex);
    if (manager) common.spare_managers.push_back(std::exchange(manager, nullptr));
    if (spaces) common.spare_spaces.push_back(std::exchange(spaces, nullptr));
  }

  ResourceManager* manager = nullptr;
  TemporarySpaces* spaces = nullptr;
} borrowed;

ResourceManager& manager_to_draw_from() {
  if (is_first_thread) return *ResourceManager::Get();
  if (borrowed.manager) return *borrowed.manager;
  if (!common.is_seeded) {
    const std::lock_guard lock(common.mutex);
    if (!common.shared) common.shared = new_manager();
    // The parallel generators take consecutive seeds, so this one must lie far from the user's.
    if (!common.is_seeded) common.shared->SeedRandom(common.seed * 0x2c1b3c6d + 0x9e3779b9);
    common.is_seeded = true;
  }
  return *common.shared;
}

ResourceManager& manager_to_seed(std::uint32_t seed) {
  if (is_first_thread) {
    const std::lock_guard lock(common.mutex);
    common.seed = seed, common.is_seeded = false;
    return *ResourceManager::Get();
  }
  if (!borrowed.manager) borrowed.manager = borrow(common.spare_managers, new_manager);
  return *borrowed.manager;
}

struct Manager final : ResourceManager {
  Resource Request(Context context, const ResourceRequest& request) override {
    if (request.type != ResourceRequest::kTempSpace || context.dev_mask() != Context::kCPU) {
      return manager_to_draw_from().Request(context, request);
    }
    if (!borrowed.spaces) {
      borrowed.spaces = borrow(common.spare_spaces, [] { return new TemporarySpaces; });
    }
    return (*borrowed.spaces)[context.dev_id].next();
  }
  void SeedRandom(std::uint32_t seed) override { manager_to_seed(seed).SeedRandom(seed); }
  void SeedRandom(Context context, std::uint32_t seed) override {
    manager_to_seed(seed).SeedRandom(context, seed);
  }
};

ResourceManager* const manager = new Manager;

}  // namespace resources

mxnet::ResourceManager* resource_manager() { return resources::manager; }

Changes prepare_thread_resources() {
  return {abi::redirect(ENGINE_RESOURCES, mxnet::ResourceManager::Get, resource_manager),
          [] { resources::is_first_thread = true; }};
}

}  // namespace extension
