#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// x times the normal distribution's probability of less than x. `out` may be an input.
template <Isa, class T>
struct Gelu {
  static void forward(Index size, const T* in, T* out);
  static void backward(Index size, const T* gradient, const T* in, T* out);
};

}  // namespace kernels
