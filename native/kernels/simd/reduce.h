// Reduces functions of contiguous arrays on the calling thread, in an order fixed by their length.
#pragma once

#include <limits>

#include "simd/map.h"

namespace kernels::ISA {

// Each lane of the result combines its share of the values function(in[i]...).
template <class T, class Combine, class Function, class... In>
INLINE Vec<T> reduce_to_lanes(Index size, T neutral, Combine combine, Function function,
                              const In*... in) {
  // Independent totals hide the latency of `combine`.
  constexpr Index kTotals = 4;
  Vec<T> totals[kTotals] = {neutral, neutral, neutral, neutral};
  Index i = 0;
  for (; i + kTotals * kWidth<T> <= size; i += kTotals * kWidth<T>) {
    UNROLL for (Index k = 0; k < kTotals; ++k) {
      totals[k] = combine(totals[k], function(Vec<T>::load_unaligned(in + i + k * kWidth<T>)...));
    }
  }
  for (; i < size; i += kWidth<T>) {
    const Index count = least(size - i, kWidth<T>);
    const Vec<T> terms = function(load_first(in + i, count)...);
    totals[0] =
        combine(totals[0], xsimd::select(lane_numbers<T>() < T(count), terms, Vec<T>(neutral)));
  }
  return combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
}

// The sum of function(in[i]...). Short runs are added up in double, so the error does not grow.
template <class T, class Function, class... In>
INLINE double sum_row(Index size, Function function, const In*... in) {
  constexpr Index kRun = 64 * kWidth<T>;
  const auto plus = [](Vec<T> a, Vec<T> b) { return a + b; };
  double total = 0;
  for (Index i = 0; i < size; i += kRun) {
    total += xsimd::reduce_add(
        reduce_to_lanes<T>(least(kRun, size - i), 0, plus, function, (in + i)...));
  }
  return total;
}

}  // namespace kernels::ISA
