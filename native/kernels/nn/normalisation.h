#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// An outer x length x inner array, whose lines along the middle axis are normalised.
struct Lines {
  Index outer, length, inner;
  double epsilon;
  // If 0, gamma and beta have a value for each place on a line. Otherwise `inner` is 1, and the
  // lines take this many values in turn.
  Index groups = 0;
};

// The statistics have a value for each line. `out` may be the first array.
template <Isa, class T>
struct Normalisation {
  // (in - mean) / deviation * gamma + beta, where deviation = sqrt(variance + epsilon).
  static void standardise(const Lines&, const T* in, const T* gamma, const T* beta, T* out, T* mean,
                          T* variance);
  // `out` may be null.
  static void standardise_backward(const Lines&, const T* gradient, const T* in, const T* gamma,
                                   const T* mean, const T* deviation, T* out, T* gamma_gradient,
                                   T* beta_gradient);

  // in / norm, where norm = sqrt(sum of squares + epsilon).
  static void to_unit_length(const Lines&, const T* in, T* out, T* norm);
  static void to_unit_length_backward(const Lines&, const T* gradient, const T* result,
                                      const T* norm, T* out);
};

}  // namespace kernels
