// The relatives of ReLU that let something of a negative input through. `out` may be an input.
#pragma once

#include "nn/channel_layout.h"
#include "runtime/dispatch.h"

namespace kernels {

template <Isa, class T>
struct Rectifiers {
  // One slope for each channel.
  static void sloped(const ChannelLayout&, const T* slopes, const T* in, T* out);
  // Either result may be null.
  static void sloped_backward(const ChannelLayout&, const T* slopes, const T* gradient, const T* in,
                              T* out, T* slope_gradients);

  // above * x for a positive x, and otherwise below * expm1(x).
  static void exponential(Index size, T above, T below, const T* in, T* out);
  static void exponential_backward(Index size, T above, T below, const T* gradient, const T* in,
                                   T* out);
};

}  // namespace kernels
