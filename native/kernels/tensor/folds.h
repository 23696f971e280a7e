// The inner loops of the reductions.
#pragma once

#include "tensor/elements.h"

namespace kernels {

// kMax and kMin pass NaN on. kQuickSum adds floats in fours before it widens them, and so errs
// about as much as a compensated sum in single precision.
enum class Fold { kSum, kQuickSum, kProduct, kMax, kMin };

// The type of partial results. Sums of doubles also carry their rounding errors.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

template <Isa, class T>
struct Folds {
  // totals[i] is the fold of row i of a rows x length matrix.
  static void rows(Fold, Index rows, Index length, const T* in, Total<T>* totals);
  // Folds each row into `totals`. A finite sum is totals[i] + errors[i].
  static void columns(Fold, Index rows, Index length, const T* in, Total<T>* totals,
                      Total<T>* errors);
  // The same for kQuickSum.
  static void add_four_rows(Index length, const T* const (&rows)[4], Total<T>* totals,
                            Total<T>* errors);
  // The same for kMax and kMin, in the values' own type.
  static void choose_of_four_rows(Fold, Index length, const T* const (&rows)[4], T* best);

  // Where `value`, which may be NaN, first occurs.
  static Index find(Index length, const T* in, T value);
  // Where in[i] beats best[i], it takes its place, and places[i] becomes `place`.
  using Place = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  static void contest(Fold, Index length, const T* in, Place place, T* best, Place* places);
};

}  // namespace kernels
