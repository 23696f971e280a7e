#include "call/tensor.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

namespace extension {

Index element_bytes(Type type) {
  if (type == Type::kBfloat16) return 2;
  if (type == Type::kUnknown) return 0;
  return with_elements(type, nullptr, [](auto* first) -> Index { return sizeof(*first); });
}

bool Shape::is_known() const {
  return ndim >= 0 && std::all_of(shape, shape + ndim, [](Index length) { return length >= 0; });
}

bool Shape::has_shape_of(const Shape& other) const {
  return ndim >= 0 && ndim == other.ndim && std::equal(shape, shape + ndim, other.shape);
}

Index Shape::extent(int begin, int end) const {
  Index product = 1;
  for (int axis = begin; axis < end; ++axis) product *= shape[axis];
  return product;
}

Tensor Tensor::part(Index first, Index count) const {
  return {{nullptr, 0}, as<char>() + first * element_bytes(type), type, count};
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto a_begin = reinterpret_cast<std::intptr_t>(a.data);
  const auto b_begin = reinterpret_cast<std::intptr_t>(b.data);
  return std::max(a_begin, b_begin) < std::min(a_begin + a.bytes(), b_begin + b.bytes());
}

void copy_to(const Tensor& target, const Tensor& source) {
  parallel_for(target.size, 1, 64, [&](Index begin, Index end) {
    const Tensor part = target.part(begin, end - begin);
    std::memcpy(part.data, source.part(begin, 0).data, part.bytes());
  });
}

void add_to(const Tensor& target, const Tensor& source) {
  with_elements(target.type, target.data, [&](auto* sums) {
    const auto* terms = static_cast<decltype(sums)>(source.data);
    parallel_for(target.size, 1, 64, [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) sums[i] += terms[i];
    });
  });
}

void convert_to(const Tensor& target, const Tensor& source) {
  with_elements(target.type, target.data, [&](auto* out) {
    with_elements(source.type, source.data, [&](auto* values) {
      using T = std::remove_pointer_t<decltype(out)>;
      std::transform(values, values + source.size, out, [](auto x) { return static_cast<T>(x); });
    });
  });
}

void fill_with_zeros(const Tensor& target) {
  parallel_for(target.size, 1, 64, [&](Index begin, Index end) {
    const Tensor part = target.part(begin, end - begin);
    std::memset(part.data, 0, part.bytes());
  });
}

void fill_with_nan(const Tensor& target) {
  with_elements(target.type, target.data, [&](auto* first) {
    using T = std::remove_pointer_t<decltype(first)>;
    const float value = std::is_integral_v<T> ? 0 : std::numeric_limits<float>::quiet_NaN();
    std::fill_n(first, target.size, static_cast<T>(value));
  });
}

}  // namespace extension
