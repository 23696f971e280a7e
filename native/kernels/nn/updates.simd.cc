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

template struct Updates<kIsa, float>;
template struct Updates<kIsa, double>;

}  // namespace kernels
