// A dense array in the engine's memory, and the few things done to one whatever its type.
#pragma once

#include <batched_linalg.h>

#include <cstdint>
#include <memory>
#include <new>

namespace mxnet_linalg {

using batched_linalg::Index;

// Numbered as the engine numbers them.
enum class Type { kFloat32, kFloat64, kFloat16, kUint8, kInt32, kInt8, kInt64, kBool };

bool is_known(Type type);
Index element_bytes(Type type);

struct Tensor {
  void* data;
  Type type;
  const std::int64_t* shape;
  int ndim;
  Index size;

  Index bytes() const { return size * element_bytes(type); }
  // Counts from the last axis, which is 1. Axes that the array lacks have length 1.
  Index from_end(int place) const { return place <= ndim ? shape[ndim - place] : 1; }
  Index rows() const { return from_end(2); }
  Index columns() const { return from_end(1); }
  // The product of the lengths of axes [begin, end).
  Index extent(int begin, int end) const;
  Index batch() const { return extent(0, ndim - 2); }
  // Elements [first, first + count) as a flat array.
  Tensor part(Index first, Index count) const;
};

bool overlap(const Tensor& a, const Tensor& b);

// These take arrays of equal size and, except for widen, of equal type.
void copy_to(const Tensor& target, const Tensor& source);
void add_to(const Tensor& target, const Tensor& source);
void widen_to_float64(const Tensor& target, const Tensor& source);

void fill_with_zeros(const Tensor& target);
// Integers, which have no NaN, become 0.
void fill_with_nan(const Tensor& target);

// Uninitialised memory that starts on a cache line.
class Buffer {
 public:
  // Earlier contents are lost if it has to grow.
  void* reserve(Index bytes);

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(void* memory) const { ::operator delete(memory, kAlignment); }
  };
  std::unique_ptr<void, Release> memory_;
  Index capacity_ = -1;
};

}  // namespace mxnet_linalg
