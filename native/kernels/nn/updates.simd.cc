#include "nn/updates.h"

#include <limits>

#include "simd/map.h"

namespace kernels {
using namespace ISA;
namespace {

// Keeps NaN.
template <class T>
struct Clip {
  explicit Clip(float given) : bound(given >= 0 ? given : std::numeric_limits<T>::infinity()) {}

  INLINE Vec<T> operator()(Vec<T> x) const {
    return xsimd::select(xsimd::abs(x) > bound, bound | xsimd::bitofsign(x), x);
  }

  Vec<T> bound;
};

// Calls body(load, store) for each vector, where load(array) and store(array, values) reach it.
template <class T, class Body>
void for_vectors(Index size, Index cost, Body shared) {
  parallel_for(size, cost, 64, [&](Index begin, Index end) {
    // A copy, so that the compiler need not fear that a store changes its constants.
    const Body body = shared;
    Index i = begin;
    for (; i + kWidth<T> <= end; i += kWidth<T>) {
      body([=](const T* array) { return Vec<T>::load_unaligned(array + i); },
           [=](T* array, Vec<T> values) { values.store_unaligned(array + i); });
    }
    if (i == end) return;
    body([=](const T* array) { return load_first(array + i, end - i); },
         [=](T* array, Vec<T> values) { store_first<T>(array + i, end - i, values); });
  });
}

}  // namespace

template <Isa isa, class T>
void Updates<isa, T>::sgd(Index size, const Step& step, T momentum, const T* weight,
                          const T* gradient, T* velocity, T* out) {
  using V = Vec<T>;
  const Clip<T> clip(step.clip);
  const V rate = T(step.rate), shrink = T(step.rate) * T(step.decay), rescale = T(step.rescale);
  for_vectors<T>(size, 2, [=](auto load, auto store) INLINE_LAMBDA {
    const V w = load(weight);
    V change = -xsimd::fma(shrink, w, rate * clip(load(gradient) * rescale));
    if (velocity) {
      change = xsimd::fma(V(momentum), load(velocity), change);
      store(velocity, change);
    }
    store(out, w + change);
  });
}

template <Isa isa, class T>
void Updates<isa, T>::adam(Index size, const AdamStep& step, const T* weight, const T* gradient,
                           T* mean, T* variance, T* out) {
  using V = Vec<T>;
  const Clip<T> clip(step.clip);
  const V rate = T(step.rate), decay = T(step.decay), rescale = T(step.rescale);
  const V beta1 = T(step.beta1), beta2 = T(step.beta2), epsilon = T(step.epsilon);
  for_vectors<T>(size, 4, [=](auto load, auto store) INLINE_LAMBDA {
    const V w = load(weight), g = clip(xsimd::fma(load(gradient), rescale, w * decay));
    const V m = xsimd::fma(beta1, load(mean), (T(1) - beta1) * g);
    const V v = xsimd::fma(beta2, load(variance), (T(1) - beta2) * g * g);
    store(mean, m);
    store(variance, v);
    store(out, w - quotient(rate * m, square_root(v) + epsilon));
  });
}

template <Isa isa, class T>
void Updates<isa, T>::adaptive(Index size, const AdaptiveStep& step, const T* weight,
                               const T* gradient, T* first, T* second, T* out) {
  using V = Vec<T>;
  const Clip<T> clip(step.clip);
  const V rate = T(step.rate), decay = T(step.decay), rescale = T(step.rescale);
  const V beta1 = T(step.beta1), rest1 = T(1 - step.beta1), epsilon = T(step.epsilon);
  const V beta2 = T(step.beta2), rest2 = T(1 - step.beta2);
  const V of_gradient = T(step.of_gradient), of_mean = T(step.of_mean);
  const V of_variance = T(step.of_variance);
  for_vectors<T>(size, 4, [=, rule = step.rule](auto load, auto store) INLINE_LAMBDA {
    const V w = load(weight), scaled = load(gradient) * rescale, decayed = w * decay;
    // Some rules clip the decay too.
    const V g = clip(scaled), with_decay = clip(scaled + decayed);
    V a = load(first), b = load(second), change;
    if (rule == AdaptiveStep::kAdaGrad) {
      b = a = xsimd::fma(g, g, a);
      change = rate * (quotient(g, square_root(a + epsilon)) + decayed);
    } else if (rule == AdaptiveStep::kRmsProp) {
      b = a = xsimd::fma(beta1, a, rest1 * with_decay * with_decay);
      change = rate * quotient(with_decay, square_root(a + epsilon));
    } else if (rule == AdaptiveStep::kAdaDelta) {
      a = xsimd::fma(beta1, a, rest1 * g * g);
      const V delta = quotient(square_root(b + epsilon), square_root(a + epsilon)) * g;
      b = xsimd::fma(beta1, b, rest1 * delta * delta), change = delta + decayed;
    } else if (rule == AdaptiveStep::kAdamax) {
      a = xsimd::fma(beta1, a, rest1 * with_decay);
      b = xsimd::select(beta2 * b > xsimd::abs(with_decay), beta2 * b, xsimd::abs(with_decay));
      change = quotient(rate * a, xsimd::select(b == V(0), V(1), b));
    } else if (rule == AdaptiveStep::kNadam) {
      a = xsimd::fma(beta1, a, rest1 * with_decay);
      b = xsimd::fma(beta2, b, rest2 * with_decay * with_decay);
      change = quotient(rate * xsimd::fma(of_gradient, with_decay, of_mean * a),
                        square_root(b * of_variance) + epsilon);
    } else {
      // Without momentum both states are the earlier weight.
      change = rate * (g + decayed + beta2 * g * g * (w - b));
      if (first != second) change -= beta1 * a;
      a = -change, b = w;
    }
    store(first, a);
    store(second, b);
    store(out, w - change);
  });
}

template struct Updates<kIsa, float>;
template struct Updates<kIsa, double>;

}  // namespace kernels
