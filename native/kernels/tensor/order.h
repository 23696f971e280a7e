// Stable sorting and selection, on unsigned keys whose order is that of the values.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "runtime/buffer.h"

namespace kernels {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

// Every NaN is the largest, and the two zeros are equal.
template <class T>
KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  using Signed = std::make_signed_t<Key>;
  constexpr Key kSign = Key(1) << (8 * sizeof(Key) - 1);
  if constexpr (std::is_integral_v<T>) {
    return Key(Signed(value)) ^ kSign;
  } else {
    const std::conditional_t<sizeof(T) == 8, double, float> wide = value;
    const auto bits = __builtin_bit_cast(Key, wide + 0);
    return (bits ^ (-Key(Signed(bits) < 0) | kSign)) | -Key(wide != wide);
  }
}

// Keeps its scratch memory from one line to the next.
template <class Key>
class Sorter {
 public:
  explicit Sorter(Index length);

  // To be filled before each call of `smallest`.
  Key* keys() { return keys_; }
  // The places of the `count` smallest keys, in order. Of equal keys the earlier comes first.
  const std::uint32_t* smallest(Index count);

 private:
  void select(Index count);
  void sort();

  Index length_;
  Buffer memory_;
  std::uint64_t *items_, *spare_;
  Key* keys_;
  std::uint32_t* places_;
};

// Returns the distinct numbers in order, and leaves each number's place among them in its stead.
std::vector<Index> replace_by_ranks(std::vector<Index>& numbers);

}  // namespace kernels
