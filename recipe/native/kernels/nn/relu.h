#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// NaN passes through both. `out` may be an input.
template <Isa, class T>
struct Relu {
  static void forward(Index size, const T* in, T* out);
  static void backward(Index size, const T* gradient, const T* result, T* out);
};

}  // namespace kernels
