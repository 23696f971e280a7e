// Which axes of an array a reduction folds.
#pragma once

#include "ops/elementwise/operands.h"

namespace extension {

// For an empty tuple of axes, mx.nd folds all and mx.np none.
enum class Dialect { kLegacy, kNumpy };

struct Reduction {
  Reduction(const Keywords& keywords, const Shape& data, Dialect dialect,
            const char* keyword = "axis")
      : full(lengths_of(data)), lengths(data.lengths()), is_folded(lengths.size(), true) {
    const auto axes = keywords.integers(keyword);
    if (axes && data.ndim > 0 && (!axes->empty() || dialect == Dialect::kNumpy)) {
      const bool excludes = keywords.flag("exclude");
      is_folded.assign(data.ndim, excludes);
      for (const Index axis : *axes) is_folded[checked_axis(axis, data.ndim, keyword)] = !excludes;
    }
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      if (is_folded[axis]) terms *= std::exchange(lengths[axis], 1);
    }
  }

  // The result's shape, with the folded axes kept at length 1.
  Lengths kept() const { return lengths_of(lengths); }
  // An array with a value for each result, such that it broadcasts to the data.
  Operand spread(const Tensor& array) const {
    require(array.size == kept().size(), "an array of shape ", array, " does not fit the result");
    return operand(array, kept());
  }

  Lengths full;
  std::vector<Index> lengths;
  std::vector<bool> is_folded;
  // How many values go into each result.
  Index terms = 1;
};

// Scratch for a value in the working type for each result.
class Results {
 public:
  Results(const Reduction& reduction, Element type)
      : values_{memory_.reserve<double>(reduction.kept().size()), type, reduction.kept()} {}

  const Operand& values() const { return values_; }
  kernels::Target target() const { return {const_cast<void*>(values_.data), values_.type}; }

 private:
  Buffer memory_;
  Operand values_;
};

// The lines along one axis, or without one the whole array as a single line.
inline kernels::Lines lines_of(const Tensor& data, std::optional<Index> given) {
  if (!given || data.ndim == 0) return {1, data.size, 1};
  const int axis = checked_axis(*given, data.ndim);
  return {data.extent(0, axis), data.shape[axis], data.extent(axis + 1, data.ndim)};
}

// An index that its type would round is refused.
inline void require_exact_index(Index index, Type type) {
  const bool is_exact = with_elements(type, nullptr, [&](auto* first) {
    return double(static_cast<std::remove_pointer_t<decltype(first)>>(index)) == double(index);
  });
  require(is_exact, "the result's dtype cannot hold the index ", index, " exactly");
}

// No index up to this one needs that check.
inline Index largest_exact_index(Type type) {
  const Index bytes = element_bytes(type);
  return bytes == 1 ? 127 : bytes == 2 ? 1 << 11 : bytes == 4 ? 1 << 24 : Index(1) << 53;
}

}  // namespace extension
