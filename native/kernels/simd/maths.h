// xsimd's functions, made good where they miss IEEE's special values or an error of 4 ulp.
#pragma once

#include <cmath>
#include <limits>

#include "simd/vectors.h"

namespace kernels::ISA {

template <class T>
using Mask = xsimd::batch_bool<T, xsimd::ARCH>;
template <class T>
constexpr bool kIsFloat = std::is_same_v<T, float>;
template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

// As xsimd::select, but either side may be a number.
template <class T, class Yes, class No>
INLINE Vec<T> pick(Mask<T> condition, Yes yes, No no) {
  const auto as_vector = [](auto value) INLINE_LAMBDA {
    if constexpr (std::is_arithmetic_v<decltype(value)>) {
      return Vec<T>(T(value));
    } else {
      return value;
    }
  };
#if defined(__x86_64__) && !defined(__AVX512F__)
  // GCC 14 would turn a choice of the smaller value into a minimum that loses NaN.
  asm("" : "+x"(condition.data));
#endif
  return xsimd::select(condition, as_vector(yes), as_vector(no));
}

template <class T>
INLINE Vec<T> inverse(Vec<T> x) {
  return quotient(Vec<T>(T(1)), x);
}

template <class T>
INLINE Mask<T> is_finite(Vec<T> x) {
  return xsimd::abs(x) < kInfinity<T>;
}

// xsimd's logarithms and cube roots of such doubles are wrong.
template <class T>
INLINE Mask<T> is_subnormal(Vec<T> x) {
  return (xsimd::abs(x) < std::numeric_limits<T>::min()) & (x != T(0));
}

// The C library's answers, which are accurate everywhere.
using Exact = double (*)(double, double);

template <class T>
[[gnu::noinline]] Vec<T> recompute(Vec<T> result, Vec<T> flags, Exact exact, Vec<T> a, Vec<T> b) {
  T lanes[4][kWidth<T>];
  result.store_unaligned(lanes[0]);
  flags.store_unaligned(lanes[1]);
  a.store_unaligned(lanes[2]);
  b.store_unaligned(lanes[3]);
  for (Index i = 0; i < kWidth<T>; ++i) {
    if (lanes[1][i] != 0) lanes[0][i] = T(exact(lanes[2][i], lanes[3][i]));
  }
  return Vec<T>::load_unaligned(lanes[0]);
}

// `result`, but exact(a, b) in the lanes that are `hard`, which should be rare.
template <class T>
INLINE Vec<T> mended(Vec<T> result, Mask<T> hard, Exact exact, Vec<T> a, Vec<T> b = T(0)) {
  if (__builtin_expect(xsimd::none(hard), 1)) return result;
  return recompute(result, pick(hard, 1, 0), exact, a, b);
}

// function(a, b) in double precision.
template <class Function>
INLINE Vec<float> through_double(Function function, Vec<float> a, Vec<float> b) {
  using Floats [[gnu::vector_size(sizeof(Vec<float>))]] = float;
  using Doubles [[gnu::vector_size(2 * sizeof(Vec<float>))]] = double;
  Doubles wide[2] = {__builtin_convertvector(Floats(a.data), Doubles),
                     __builtin_convertvector(Floats(b.data), Doubles)};
  double *first = reinterpret_cast<double*>(wide), *second = reinterpret_cast<double*>(wide + 1);
  UNROLL for (Index i = 0; i < kWidth<float>; i += kWidth<double>) {
    function(Vec<double>::load_unaligned(first + i), Vec<double>::load_unaligned(second + i))
        .store_unaligned(first + i);
  }
  return decltype(a.data)(__builtin_convertvector(wide[0], Floats));
}

// Beyond this, xsimd's exponentials overflow or underflow too early.
template <class T>
constexpr T kLargestExponent = kIsFloat<T> ? 87 : 708;

// first + x * (rest...). The series in use are minimax fits for float, by Lawson's algorithm.
template <class... Rest>
INLINE Vec<float> series(Vec<float> x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return xsimd::fma(series(x, rest...), x, Vec<float>(first));
  }
}

// exp(x) * 2^kTwos, which must be a normal number. `tiny` is what rounding took from x.
template <int kTwos = 0>
INLINE Vec<float> modest_exponential(Vec<float> x, Vec<float> tiny = -0.f) {
  using V = Vec<float>;
  constexpr float kLeading = 0x1.62e4p-1f, kTrailing = M_LN2 - kLeading;
  V twos = xsimd::nearbyint(x * float(M_LOG2E));
  const V rest = xsimd::fnma(twos, V(kTrailing), xsimd::fnma(twos, V(kLeading), x)) + tiny;
  const V curve = series(rest, 0.49999994f, 0.16666521f, 0.041668277f, 0.008368687f, 0.0013819824f);
  const V near_one = xsimd::fma(curve, rest * rest, rest) + 1.f;
  if (kTwos != 0) twos += float(kTwos);
#ifdef __AVX512F__
  return _mm512_maskz_scalef_ps(0xffff, near_one, twos);
#else
  return xsimd::ldexp(near_one, xsimd::to_int(twos));
#endif
}

template <class T>
INLINE Vec<T> exponential(Vec<T> x) {
  constexpr T kSaturated = kIsFloat<T> ? 104 : 746;
  const Vec<T> size = xsimd::abs(x);
  const Mask<T> is_large = size > kLargestExponent<T>;
  if constexpr (kIsFloat<T>) {
    if (__builtin_expect(xsimd::none(is_large), 1)) return modest_exponential(x);
  }
  const Exact exact = [](double a, double) { return std::exp(a); };
  return mended(xsimd::exp(x), is_large & (size < kSaturated), exact, x);
}

template <class T>
INLINE Vec<T> hyperbolic_tangent(Vec<T> x) {
  if constexpr (kIsFloat<T>) {
    // xsimd branches between two such formulas, which is mispredicted.
    const Vec<T> size = xsimd::abs(x), twice = pick(size > T(10), 20, size + size);
    const Vec<T> square = size * size;
    const Vec<T> near = xsimd::fma(square * series(square, -0.33333284f, 0.13331486f, -0.053743172f,
                                                   0.020649709f, -0.005716203f),
                                   size, size);
    const Vec<T> far = T(1) - quotient(Vec<T>(2), modest_exponential(twice) + T(1));
    return pick(size >= T(0.625), far, near) | xsimd::bitofsign(x);
  } else {
    return xsimd::tanh(x);
  }
}

template <class T>
INLINE Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> small = exponential(-xsimd::abs(x));
  return quotient(pick(x < T(0), small, 1), small + T(1));
}

template <class T>
INLINE Vec<T> logarithm(Vec<T> x) {
  if constexpr (kIsFloat<T>) return xsimd::log(x);
  const Exact exact = [](double a, double) { return std::log(a); };
  return mended(xsimd::log(x), is_subnormal(x), exact, x);
}

// For exponents up to 2 in size, and bases that cannot overflow then. With base = m * 2^e, the
// large part of the logarithm, exponent * e, is exact, so single precision is enough.
INLINE Vec<float> modest_power(Vec<float> base, Vec<float> exponent) {
  using Integers = Vec<std::int32_t>;
  Integers e;
  xsimd::frexp(base * float(M_SQRT2), e);
  e -= 1;
  const Vec<float> m = xsimd::ldexp(base, -e), twos = xsimd::to_float(e);
  const Vec<float> leading = exponent & xsimd::bitwise_cast<float>(Integers(~0xfff));
  const Vec<float> whole = xsimd::nearbyint(leading * twos);
  const Vec<float> fraction = (leading * twos - whole) + (exponent - leading) * twos;
  return xsimd::ldexp(xsimd::exp(fraction * float(M_LN2) + exponent * xsimd::log(m)),
                      xsimd::to_int(whole));
}

template <class T>
[[gnu::noinline]] Vec<T> power(Vec<T> base, Vec<T> exponent) {
  const T first = exponent.first();
  if (xsimd::all(exponent == first)) {
    if (first == 1) return base;
    if (first == 2) return base * base;
    if (first == 3) return base * base * base;
    if (first == 4) return (base * base) * (base * base);
    if (first == -1) return inverse(base);
    if (first == -2) return quotient(inverse(base), base);
    if (std::abs(first) == T(0.5)) {
      const Vec<T> root = pick(base == -kInfinity<T>, kInfinity<T>, square_root(base + T(0)));
      return first > 0 ? root : inverse(root);
    }
  }
  const Exact exact = [](double a, double b) { return std::pow(a, b); };
  if constexpr (kIsFloat<T>) {
    if (xsimd::all((base > T(1e-18)) & (base < T(1e18)) & (xsimd::abs(exponent) <= T(2)))) {
      return modest_power(base, exponent);
    }
    const auto of_size = [](Vec<double> a, Vec<double> b)
                             INLINE_LAMBDA { return xsimd::exp(b * xsimd::log(a)); };
    Vec<T> result = through_double(of_size, xsimd::abs(base), exponent);
    const Mask<T> is_whole = xsimd::trunc(exponent) == exponent;
    const Mask<T> is_odd = is_whole & (xsimd::trunc(exponent * T(0.5)) * T(2) != exponent);
    result = pick(is_odd, xsimd::copysign(result, base), result);
    result = pick((base < T(0)) & ~is_whole, std::numeric_limits<T>::quiet_NaN(), result);
    result = pick(exponent == T(0), 1, result);
    return mended(result, ~(is_finite(base) & is_finite(exponent)), exact, base, exponent);
  } else {
    return recompute(base, Vec<T>(1), exact, base, exponent);
  }
}

}  // namespace kernels::ISA
