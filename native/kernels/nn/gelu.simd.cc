// A formula with erf would lose the lower tail to cancellation, and one with erfc to the rounding
// of the square in the exponent.
#include "nn/gelu.h"

#include <cmath>

#include "simd/map.h"
#include "simd/maths.h"

namespace kernels {
using namespace ISA;
namespace {

constexpr Index kCost = 8, kBlock = 2048;

// Beyond this the density is 0 in either type. Infinities must not multiply that.
template <class T>
INLINE Vec<T> at_least_far_left(Vec<T> x) {
  return xsimd::select(x < T(-40), Vec<T>(T(-40)), x);
}
template <class T>
INLINE Vec<T> within_reach(Vec<T> x) {
  return xsimd::select(x > T(40), Vec<T>(T(40)), at_least_far_left<T>(x));
}

// What rounding took from `product`, which is a * b.
template <class T>
INLINE Vec<T> remainder_of_product(Vec<T> a, Vec<T> b, Vec<T> product) {
#if defined(__FMA__) || defined(__aarch64__)
  return xsimd::fma(a, b, -product);
#else
  const auto upper_half = [](Vec<T> value) {
    const Vec<T> scaled = value * T(sizeof(T) == 4 ? 0x1p12 + 1 : 0x1p27 + 1);
    return scaled - (scaled - value);
  };
  const Vec<T> a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
  return (a1 * b1 - product) + a1 * b2 + a2 * b1 + a2 * b2;
#endif
}

template <class T>
struct Normal {
  Vec<T> density, probability;
};

constexpr double kPeakDensity = M_2_SQRTPI * M_SQRT1_2 / 2;

// The probability beyond `size` is bell * per_bell * kScale.
struct Tail {
  // This keeps `bell` a normal number as far as any result is not 0.
  static constexpr float kScale = 0x1p-32f;

  explicit INLINE Tail(Vec<float> x) : size(xsimd::min(xsimd::abs(x), Vec<float>(14.5f))) {
    const Vec<float> half = size * -0.5f, exponent = half * size;
    bell = modest_exponential<32>(exponent, remainder_of_product<float>(half, size, exponent));
    const Vec<float> per_width = inverse<float>(size + 3.f);
    per_bell = per_width * series(xsimd::fma(size, per_width, Vec<float>(-0.5f)), 0.72908366f,
                                  -1.0186644f, 0.9200774f, -0.37805325f, -0.16767547f, 0.2215708f,
                                  0.06881239f, -0.11543445f, -0.06783337f);
  }

  Vec<float> size, bell, per_bell;
};

INLINE Normal<float> normal(Vec<float> x) {
  const Tail at(x);
  const Vec<float> bell = pick(at.size < 13.f, at.bell, 0) * Tail::kScale,
                   tail = bell * at.per_bell;
  return {bell * float(kPeakDensity), xsimd::select(x < 0.f, tail, 1.f - tail)};
}

INLINE Vec<float> gelu(Vec<float> x) {
  const Tail at(x);
  return xsimd::fma(at.size * at.per_bell * at.bell, Vec<float>(-Tail::kScale),
                    pick(x < 0.f, 0, x));
}

// xsimd's series give only eleven digits here, so this is the C library's.
Normal<double> normal(Vec<double> unbounded) {
  using V = Vec<double>;
  constexpr double kRestOfRoot = -4.833646656726457e-17;  // sqrt(1 / 2) - M_SQRT1_2
  const V x = within_reach<double>(unbounded), t = x * M_SQRT1_2;
  double lanes[kWidth<double>];
  t.store_unaligned(lanes);
  for (double& lane : lanes) lane = std::erfc(-lane);
  const V density = xsimd::exp(x * x * -0.5) * kPeakDensity;
  const V rest_of_t = remainder_of_product<double>(x, V(M_SQRT1_2), t) + x * kRestOfRoot;
  return {density, xsimd::fma(V::load_unaligned(lanes), V(0.5), density * rest_of_t * M_SQRT2)};
}

Vec<double> gelu(Vec<double> x) { return at_least_far_left<double>(x) * normal(x).probability; }

}  // namespace

template <Isa isa, class T>
void Gelu<isa, T>::forward(Index size, const T* in, T* out) {
  const auto function = [](Vec<T> x) INLINE_LAMBDA { return gelu(x); };
  parallel_for(size, kCost, kBlock, [=](Index begin, Index end) {
    map_row_in_pairs(end - begin, out + begin, function, in + begin);
  });
}

template <Isa isa, class T>
void Gelu<isa, T>::backward(Index size, const T* gradient, const T* in, T* out) {
  const auto derivative = [](Vec<T> dy, Vec<T> x) INLINE_LAMBDA {
    const Normal<T> at = normal(x);
    return dy * xsimd::fma(within_reach<T>(x), at.density, at.probability);
  };
  parallel_for(size, kCost, kBlock, [=](Index begin, Index end) {
    map_row_in_pairs(end - begin, out + begin, derivative, gradient + begin, in + begin);
  });
}

template struct Gelu<kIsa, float>;
template struct Gelu<kIsa, double>;

}  // namespace kernels
