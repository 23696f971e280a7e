#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// Softmax of `scale` times an outer x length x inner array, along its middle axis.
struct SoftmaxProblem {
  Index outer, length, inner;
  double scale;
  bool logarithm;
  // If not null, how many values of each of the outer x inner lines count. The others become 0.
  const Index* lengths;
};

// `out` may be an input.
template <Isa, class T>
struct Softmax {
  static void forward(const SoftmaxProblem&, const T* in, T* out);
  static void backward(const SoftmaxProblem&, const T* gradient, const T* result, T* out);
};

}  // namespace kernels
