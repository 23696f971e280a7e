// One of the thread-local std::unordered_maps in which operators keep their oneDNN primitives.
#pragma once

#include <dlfcn.h>

#include <cstring>
#include <new>
#include <string_view>

namespace extension::abi {

// The engine registers each thread-local object's destructor with this, right after making it.
#define ENGINE_AT_THREAD_EXIT "__cxa_thread_atexit"

class PrimitiveCache {
 public:
  using Destructor = void (*)(void*);

  static bool is_destructor_of_one(Destructor destructor) {
    Dl_info found;
    if (!dladdr(reinterpret_cast<void*>(destructor), &found) || !found.dli_sname) return false;
    const std::string_view name = found.dli_sname;
    return name.find("_ZNSt13unordered_map") == 0 && name.find("6OpHash") != name.npos &&
           name.find("CuDNN") == name.npos;
  }

  // The map must be new. It has a spare, which lives until `end` is called.
  PrimitiveCache(void* map, Destructor destructor)
      : map_(static_cast<Map*>(map)), destructor_(destructor), when_new_(*map_), spare_(empty()) {}

  size_t size() const { return map_->size + spare_.size; }

  // A map may point into itself, so it works only in the engine's place for it.
  void swap_with_spare() { std::swap(*map_, spare_); }

  void clear() {
    const Map fresh = empty();
    destructor_(map_);
    *map_ = fresh;
  }

  // For after the engine has destroyed its map.
  void end() {
    swap_with_spare();
    destructor_(map_);
  }

 private:
  struct Map {
    void* buckets;
    size_t bucket_count;
    void* first;
    size_t size;
    size_t rest[ENGINE_GCC_MAJOR < 5 ? 2 : 3];
  };

  // An empty map of GCC 4.8's has its buckets on the heap, and a later one inside itself.
  Map empty() const {
    Map map = when_new_;
    const size_t bytes = map.bucket_count * sizeof(void*);
    if (ENGINE_GCC_MAJOR < 5) map.buckets = std::memset(::operator new(bytes), 0, bytes);
    return map;
  }

  Map* map_;
  Destructor destructor_;
  Map when_new_, spare_;
};

}  // namespace extension::abi
