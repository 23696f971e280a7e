#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// Local response normalisation of an outer x channels x inner array:
// in * (bias + weight * sum of squares over the channels within `reach`) ^ -power.
struct ResponseProblem {
  Index outer, channels, inner, reach;
  double bias, weight, power;
};

template <Isa, class T>
struct LocalResponse {
  // `base`, which is raised to the power, may be null.
  static void forward(const ResponseProblem&, const T* in, T* out, T* base);
  static void backward(const ResponseProblem&, const T* gradient, const T* in, T* out);
};

}  // namespace kernels
