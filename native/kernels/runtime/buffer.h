#pragma once

#include <memory>

#include "runtime/index.h"
#include "runtime/pool.h"

namespace kernels {

// Uninitialised scratch memory that starts on a cache line.
class Buffer {
 public:
  // Earlier contents are lost if it has to grow.
  void* reserve(Index bytes) {
    if (bytes > capacity_) {
      memory_.reset(pool::allocate(bytes));
      capacity_ = bytes;
    }
    return memory_.get();
  }

  template <class T>
  T* reserve(Index count) {
    return static_cast<T*>(reserve(count * sizeof(T)));
  }

 private:
  struct Release {
    void operator()(void* memory) const { pool::release(memory); }
  };
  std::unique_ptr<void, Release> memory_;
  Index capacity_ = -1;
};

}  // namespace kernels
