// Optimizers' steps. They change their states, and `out` may be an input.
#pragma once

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// In float32, as the engine keeps them.
struct Step {
  float rate, decay, rescale;
  // A negative bound means none.
  float clip;
};

struct AdamStep : Step {
  float beta1, beta2, epsilon;
};

// The optimizers with up to two states that have no operator of their own, and RMSProp.
struct AdaptiveStep {
  enum Rule { kAdaGrad, kAdaDelta, kAdamax, kNadam, kDcasgd, kRmsProp } rule;
  double rate, decay, rescale, clip, beta1, beta2, epsilon;
  // Nadam's shares of the gradient and of the mean, and the factor of its variance.
  double of_gradient, of_mean, of_variance;
};

template <Isa, class T>
struct Updates {
  // `velocity` may be null.
  static void sgd(Index size, const Step&, T momentum, const T* weight, const T* gradient,
                  T* velocity, T* out);
  static void adam(Index size, const AdamStep&, const T* weight, const T* gradient, T* mean,
                   T* variance, T* out);
  static void adaptive(Index size, const AdaptiveStep&, const T* weight, const T* gradient,
                       T* first, T* second, T* out);
};

}  // namespace kernels
