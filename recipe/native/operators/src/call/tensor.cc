#include "call/tensor.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>

namespace mxnet_linalg {
namespace {

// Calls `action` with a pointer to the first element.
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
  }
  throw std::invalid_argument("unsupported data type");
}

}  // namespace

bool is_known(Type type) { return type >= Type::kFloat32 && type <= Type::kBool; }

Index element_bytes(Type type) {
  return with_elements(type, nullptr, [](auto* first) -> Index { return sizeof(*first); });
}

Index Tensor::extent(int begin, int end) const {
  Index product = 1;
  for (int axis = begin; axis < end; ++axis) product *= shape[axis];
  return product;
}

Tensor Tensor::part(Index first, Index count) const {
  return {static_cast<char*>(data) + first * element_bytes(type), type, nullptr, 0, count};
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto a_begin = reinterpret_cast<std::intptr_t>(a.data);
  const auto b_begin = reinterpret_cast<std::intptr_t>(b.data);
  return std::max(a_begin, b_begin) < std::min(a_begin + a.bytes(), b_begin + b.bytes());
}

void copy_to(const Tensor& target, const Tensor& source) {
  if (target.size > 0) std::memcpy(target.data, source.data, target.bytes());
}

void add_to(const Tensor& target, const Tensor& source) {
  with_elements(target.type, target.data, [&](auto* sums) {
    const auto* terms = static_cast<decltype(sums)>(source.data);
    for (Index i = 0, size = target.size; i < size; ++i) sums[i] += terms[i];
  });
}

void widen_to_float64(const Tensor& target, const Tensor& source) {
  with_elements(source.type, source.data, [&](auto* values) {
    std::copy_n(values, source.size, static_cast<double*>(target.data));
  });
}

void fill_with_zeros(const Tensor& target) {
  if (target.size > 0) std::memset(target.data, 0, target.bytes());
}

void fill_with_nan(const Tensor& target) {
  with_elements(target.type, target.data, [&](auto* first) {
    using T = std::remove_pointer_t<decltype(first)>;
    const float value = std::is_integral_v<T> ? 0 : std::numeric_limits<float>::quiet_NaN();
    std::fill_n(first, target.size, static_cast<T>(value));
  });
}

void* Buffer::reserve(Index bytes) {
  if (bytes > capacity_) {
    memory_.reset(::operator new(bytes, kAlignment));
    capacity_ = bytes;
  }
  return memory_.get();
}

}  // namespace mxnet_linalg
