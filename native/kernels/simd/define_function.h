// Turns a generic lambda of one to four vectors into an entry of the catalogue of functions.
#pragma once

#include <utility>

#include "runtime/prefetch.h"
#include "simd/vectors.h"
#include "tensor/functions.h"

namespace kernels::ISA {

template <bool kIsCheap, class T, class Body, size_t... k>
INLINE void loop_over(Index length, const LoopInputs inputs, T* out, Body body,
                      std::index_sequence<k...>) {
  const T* const values[] = {static_cast<const T*>(inputs.values[k])...};
  // For a cheap function, a prefetch and a mask for each vector would take most of the time.
  constexpr Index kStep = kIsCheap ? kLineBytes / sizeof(T) : kWidth<T>;
  if (kIsCheap && sizeof...(k) > 1 && ((inputs.masks[k] == (k == 0 ? -1 : 0)) && ...)) {
    const Vec<T> constants[] = {Vec<T>::load_unaligned(values[k])...};
    for (Index i = 0; i < length; i += kStep) {
      prefetch_ahead(values[0] + i), prefetch_ahead(out + i);
      UNROLL for (Index j = 0; j < kStep; j += kWidth<T>) {
        body((k == 0 ? Vec<T>::load_unaligned(values[0] + i + j) : constants[k])...)
            .store_unaligned(out + i + j);
      }
    }
    return;
  }
  for (Index i = 0; i < length; i += kStep) {
    const T* const in[] = {values[k] + (i & inputs.masks[k])...};
    (prefetch_ahead(in[k]), ..., prefetch_ahead(out + i));
    UNROLL for (Index j = 0; j < kStep; j += kWidth<T>) {
      body(Vec<T>::load_unaligned(in[k] + j)...).store_unaligned(out + i + j);
    }
  }
}

constexpr bool kCheap = true;

// A cheap function gets a second loop, which keeps all operands but the first in registers.
template <bool kIsCheap = false, class Body>
Function define(const char* name, int cost, Body given) {
  using V = Vec<float>;
  using Operands = std::make_index_sequence<std::is_invocable_v<Body, V>         ? 1
                                            : std::is_invocable_v<Body, V, V>    ? 2
                                            : std::is_invocable_v<Body, V, V, V> ? 3
                                                                                 : 4>;
  // Before C++20 a lambda cannot be made from its type.
  static const Body body = given;
  return {name, cost,
          [](Index length, const LoopInputs& inputs, void* out) {
            loop_over<kIsCheap>(length, inputs, static_cast<float*>(out), body, Operands());
          },
          [](Index length, const LoopInputs& inputs, void* out) {
            loop_over<kIsCheap>(length, inputs, static_cast<double*>(out), body, Operands());
          },
          nullptr};
}

}  // namespace kernels::ISA

// A lambda that is inlined into its loop, as in FUNCTION((auto a, auto b), a + b).
#define FUNCTION(parameters, ...) [] parameters INLINE_LAMBDA { return __VA_ARGS__; }
