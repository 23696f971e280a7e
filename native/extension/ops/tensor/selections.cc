#include "ops/tensor/selections.h"

#include <algorithm>
#include <limits>

namespace extension {
namespace {

Index saturated(double value) {
  constexpr double kLimit = 0x1p63;
  if (value >= kLimit) return std::numeric_limits<Index>::max();
  return value >= -kLimit ? Index(value) : std::numeric_limits<Index>::min();
}

template <class T>
void accumulate_as(Type type, const Selection& selection, const Tensor& selected,
                   const Output& table) {
  const bool clears = table.request == Request::kWrite;
  if (table.type == type) return add_rows(selection, selected.as<T>(), table.as<T>(), clears);
  Buffer term_memory, sum_memory;
  const Tensor terms{selected, term_memory.reserve<T>(selected.size), type, selected.size};
  const Tensor sums{table, sum_memory.reserve<T>(table.size), type, table.size};
  convert_to(terms, selected);
  if (!clears) convert_to(sums, table);
  add_rows(selection, terms.as<T>(), sums.as<T>(), clears);
  convert_to(table, sums);
}

}  // namespace

Integers whole_numbers(const Tensor& indices) {
  Integers numbers(indices.size);
  with_elements(indices.type, indices.data, [&](auto* first) {
    std::transform(first, first + indices.size, numbers.begin(), [](auto value) {
      return std::is_integral_v<decltype(value)> ? Index(value) : saturated(value);
    });
  });
  return numbers;
}

Selection along_axis(const Shape& table, int axis, Integers indices) {
  return {table.extent(0, axis), table.shape[axis], table.extent(axis + 1, table.ndim),
          std::move(indices)};
}

void gather(const Selection& selection, const Tensor& table, const Tensor& selected) {
  gather_rows(selection, element_bytes(table.type), table.as<char>(), selected.as<char>());
}

void scatter(const Selection& selection, const Tensor& selected, const Tensor& table) {
  scatter_rows(selection, element_bytes(table.type), selected.as<char>(), table.as<char>());
}

void accumulate(const Selection& selection, const Tensor& selected, const Output& table) {
  if (table.type == Type::kFloat64) {
    accumulate_as<double>(Type::kFloat64, selection, selected, table);
  } else if (is_floating(table.type)) {
    accumulate_as<float>(Type::kFloat32, selection, selected, table);
  } else {
    accumulate_as<std::uint64_t>(Type::kInt64, selection, selected, table);
  }
}

}  // namespace extension
