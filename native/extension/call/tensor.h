// An array in the engine's memory, and the few things done to one whatever its type.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/parallel.h"

namespace extension {

using kernels::Buffer;
using kernels::Index;
using kernels::parallel_for;

// Numbered as the engine numbers them.
enum class Type {
  kUnknown = -1,
  kFloat32,
  kFloat64,
  kFloat16,
  kUint8,
  kInt32,
  kInt8,
  kInt64,
  kBool,
  kBfloat16 = 12,
};

// Whether with_elements takes it.
inline bool is_arithmetic(Type type) { return type >= Type::kFloat32 && type <= Type::kBool; }
inline bool is_floating(Type type) { return type >= Type::kFloat32 && type <= Type::kFloat16; }
Index element_bytes(Type type);

// Calls `action` with a typed pointer to the first element.
template <class Action>
auto with_elements(Type type, void* data, Action action) {
  switch (type) {
    case Type::kFloat32:
      return action(static_cast<float*>(data));
    case Type::kFloat64:
      return action(static_cast<double*>(data));
    case Type::kFloat16:
      return action(static_cast<_Float16*>(data));
    case Type::kUint8:
      return action(static_cast<std::uint8_t*>(data));
    case Type::kInt32:
      return action(static_cast<std::int32_t*>(data));
    case Type::kInt8:
      return action(static_cast<std::int8_t*>(data));
    case Type::kInt64:
      return action(static_cast<std::int64_t*>(data));
    case Type::kBool:
      return action(static_cast<bool*>(data));
    default:
      throw std::invalid_argument("unsupported data type");
  }
}

// During inference, `ndim` and any length may be -1, for unknown.
struct Shape {
  const std::int64_t* shape;
  int ndim;

  bool is_known() const;
  bool has_shape_of(const Shape& other) const;
  std::vector<Index> lengths() const { return {shape, shape + (ndim < 0 ? 0 : ndim)}; }
  // Counts from the last axis, which is 1. Axes that the array lacks have length 1.
  Index from_end(int place) const { return place <= ndim ? shape[ndim - place] : 1; }
  Index rows() const { return from_end(2); }
  Index columns() const { return from_end(1); }
  // The product of the lengths of axes [begin, end).
  Index extent(int begin, int end) const;
  Index batch() const { return extent(0, ndim - 2); }
};

// Dense and row-major.
struct Tensor : Shape {
  void* data;
  Type type;
  Index size;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
  Index bytes() const { return size * element_bytes(type); }
  // Elements [first, first + count) as a flat array.
  Tensor part(Index first, Index count) const;
};

bool overlap(const Tensor& a, const Tensor& b);
inline bool identical(const Tensor& a, const Tensor& b) {
  return a.data == b.data && a.size == b.size && a.type == b.type;
}

// These take arrays of equal size and, except for convert, of equal type.
void copy_to(const Tensor& target, const Tensor& source);
void add_to(const Tensor& target, const Tensor& source);
// As by a C cast.
void convert_to(const Tensor& target, const Tensor& source);

void fill_with_zeros(const Tensor& target);
// Integers, which have no NaN, become 0.
void fill_with_nan(const Tensor& target);

}  // namespace extension
