#pragma once

#include "nn/channel_layout.h"
#include "runtime/dispatch.h"

namespace kernels {

template <Isa, class T>
struct BatchNorm {
  // inverse = 1 / sqrt(variance + epsilon), and factor = gamma * inverse.
  static void prepare(Index channels, const T* gamma, const T* variance, T epsilon, T* inverse,
                      T* factor);
  // (in - mean) * factor + beta, with one of each for each channel. `out` may be `in`.
  static void apply(const ChannelLayout&, const T* mean, const T* factor, const T* beta,
                    const T* in, T* out);
};

}  // namespace kernels
