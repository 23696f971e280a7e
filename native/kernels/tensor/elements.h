// Arithmetic is done in float, double or int64_t. Other types are converted a block at a time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

enum class Element {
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

template <class T>
constexpr Element kElementOf = std::is_same_v<T, float>    ? Element::kFloat32
                               : std::is_same_v<T, double> ? Element::kFloat64
                                                           : Element::kInt64;

// Calls `action` with a value of the working type.
template <class Action>
decltype(auto) in_working_type(Element working, Action&& action) {
  if (working == Element::kFloat32) return action(float());
  if (working == Element::kFloat64) return action(double());
  return action(std::int64_t());
}

// Elements [first, first + count) of an array, as by a C cast.
template <Isa, class T>
struct Conversions {
  static void load(Element, const void* array, Index first, Index count, T* values);
  // With `adds`, the values are added to the array's.
  static void store(Element, void* array, Index first, Index count, const T* values, bool adds);
};

// An array that takes results.
struct Target {
  void* data;
  Element type;
  bool adds = false;

  template <class T>
  void store(Index first, Index count, const T* values) const {
    dispatch([&](auto isa) { Conversions<isa, T>::store(type, data, first, count, values, adds); });
  }
};

template <class T>
void load(Element type, const void* array, Index first, Index count, T* values) {
  dispatch([&](auto isa) { Conversions<isa, T>::load(type, array, first, count, values); });
}

}  // namespace kernels
