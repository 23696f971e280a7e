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

  // The map must be new.
  PrimitiveCache(void* map, Destructor destructor)
      : map_(static_cast<Map*>(map)), destructor_(destructor), when_new_(*map_) {}

  size_t size() const { return map_->size; }

  void clear() {
    // An empty map of GCC 4.8's has its buckets on the heap, and a later one inside itself.
    Map empty = when_new_;
    if (ENGINE_GCC_MAJOR < 5) {
      const size_t bytes = empty.bucket_count * sizeof(void*);
      empty.buckets = std::memset(::operator new(bytes), 0, bytes);
    }
    destructor_(map_);
    *map_ = empty;
  }

 private:
  struct Map {
    void* buckets;
    size_t bucket_count;
    void* first;
    size_t size;
    size_t rest[ENGINE_GCC_MAJOR < 5 ? 2 : 3];
  };

  Map* map_;
  Destructor destructor_;
  Map when_new_;
};

}  // namespace extension::abi
