// The functions that are approximated, and their gradients, named as in arithmetic.simd.cc.
#include "simd/define_function.h"
#include "simd/maths.h"

namespace kernels {
using namespace ISA;
namespace {

using xsimd::abs;

// Defines name_of(x) as xsimd's result y, but as the C library's where `hard` holds. There is one
// copy of each, as they take long to compile.
#define MENDED(name, hard)                                             \
  template <class T>                                                   \
  [[gnu::noinline]] Vec<T> name##_of(Vec<T> x) {                       \
    const Exact exact = [](double a, double) { return std::name(a); }; \
    const Vec<T> y = xsimd::name(x);                                   \
    return mended(y, hard, exact, x);                                  \
  }

// Close to a multiple of pi / 2, xsimd knows too few digits of pi.
template <class T>
constexpr T kNearZero = 1e-9;

MENDED(expm1, !(x < kLargestExponent<T>))
MENDED(log1p, !(x < kInfinity<T>))
MENDED(log2, is_subnormal(x))
MENDED(log10, is_subnormal(x))
MENDED(cbrt, is_subnormal(x) | !is_finite(x))
MENDED(sin, ~((abs(y) > kNearZero<T>) | (abs(x) < 1)))
MENDED(cos, !(abs(y) > kNearZero<T>))
MENDED(tan, ~(((abs(y) > kNearZero<T>)&(abs(y) < 1 / kNearZero<T>)) | (abs(x) < 1)))
MENDED(asin, !is_finite(x))
MENDED(acos, !is_finite(x))
MENDED(atan, !is_finite(x))
MENDED(sinh, !(abs(x) < kLargestExponent<T>))
MENDED(cosh, !(abs(x) < kLargestExponent<T>))
MENDED(asinh, !is_finite(x))
MENDED(acosh, (x < 1) | !is_finite(x))
MENDED(atanh, !is_finite(x))

// xsimd chooses among several reductions of the angle, which on ordinary floats is mispredicted.
// This has only the one that serves up to 20 pi.
template <bool kIsCosine, class T>
INLINE Vec<T> wave(Vec<T> x) {
  if constexpr (kIsFloat<T>) {
    using V = Vec<T>;
    if (__builtin_expect(xsimd::all(abs(x) <= T(20 * M_PI)), 1)) {
      const V turns = xsimd::nearbyint(abs(x) * T(M_2_PI));
      V rest = abs(x);
      // pi / 2, in parts whose multiples are exact but for the last.
      UNROLL for (const T part : {0x1.921fp0f, 0x1.6a88p-17f, 0x1.0b4612p-34f}) {
        rest = xsimd::fnma(turns, V(part), rest);
      }
      const auto quarter = xsimd::to_int(turns) + std::int32_t(kIsCosine);
      const V square = rest * rest;
      const V sine = xsimd::fma(square * series(square, -0.16666655f, 0.00833219f, -0.00019518408f),
                                rest, rest);
      const V cosine = series(square, 1.f, -0.5f, 0.041666646f, -0.0013887301f, 2.4430661e-05f);
      const V size = xsimd::select(xsimd::batch_bool_cast<T>((quarter & 1) == 0), sine, cosine);
      const V half_turned = xsimd::bitwise_cast<T>(quarter << 30);
      return size ^ xsimd::bitofsign(kIsCosine ? half_turned : half_turned ^ x);
    }
  }
  return kIsCosine ? cos_of(x) : sin_of(x);
}

template <class T>
[[gnu::noinline]] Vec<T> exp_of(Vec<T> x) {
  return exponential(x);
}

template <class T>
[[gnu::noinline]] Vec<T> log_of(Vec<T> x) {
  return logarithm(x);
}

// For an odd function that keeps the sign, which xsimd may lose at zero.
template <class V>
INLINE V signed_as(V x, V result) {
  return pick(x == 0, x, result);
}

template <class V>
INLINE V scaled(V x, double factor) {
  return x * typename V::value_type(factor);
}

// For doubles, xsimd's loses digits, and overflows for large ones.
template <class T>
INLINE Vec<T> error_function(Vec<T> x) {
  if constexpr (kIsFloat<T>) {
    // From 4 on the result is 1.
    const Vec<T> size = xsimd::abs(x), a = pick(size > T(4), 4, size);
    const Vec<T> near = series(a * a, 0.12837915f, -0.37612504f, 0.112819076f, -0.026769469f,
                               0.0049967514f, -0.0006006129f);
    const Vec<T> log_of_tail = series(a, -0.00014420396f, -1.1278894f, -0.6368207f, -0.10425015f,
                                      0.022380989f, -0.0030819825f, 0.0001998998f);
    return pick(a >= T(0.875), T(1) - modest_exponential(log_of_tail), xsimd::fma(a, near, a)) |
           xsimd::bitofsign(x);
  } else {
    return recompute(x, Vec<T>(1), [](double a, double) { return std::erf(a); }, x, x);
  }
}

// xsimd's loses digits near the zeros, so it serves only floats, and those through doubles.
template <class T>
INLINE Vec<T> log_gamma(Vec<T> x) {
  const Exact exact = [](double a, double) { return std::lgamma(a); };
  if constexpr (kIsFloat<T>) {
    const Mask<T> is_ordinary =
        (x > T(-30)) & (x < kInfinity<T>)&((x > T(0)) | (xsimd::trunc(x) != x));
    const auto wide = [](Vec<double> a, Vec<double>) { return xsimd::lgamma(a); };
    return mended(through_double(wide, pick(is_ordinary, x, 1), x), ~is_ordinary, exact, x);
  } else {
    return recompute(x, Vec<T>(1), exact, x, x);
  }
}

template <class V>
INLINE V softplus(V x) {
  return pick(x > 0, x, 0) + xsimd::log1p(exponential(-abs(x)));
}

template <class T>
INLINE Vec<T> arctan2(Vec<T> a, Vec<T> b) {
  const Vec<T> slope = quotient(a, b), half_turn = xsimd::copysign(Vec<T>(T(M_PI)), a);
  const Vec<T> angle = signed_as(slope, atan_of(slope));
  const Exact exact = [](double y, double x) { return std::atan2(y, x); };
  return mended(pick(b < 0, angle + half_turn, angle), !is_finite(slope), exact, a, b);
}

// Where a power is constant, the formulas would multiply zero by infinity.
template <class V>
INLINE V slope_in_base(V a, V b) {
  return pick(b == 0, 0, b * power(a, b - 1));
}

template <class V>
INLINE V slope_in_exponent(V a, V result) {
  return pick((a == 0) & is_finite(result), 0, result * log_of(a));
}

template <class V>
INLINE V power_of_two(V x) {
  return power(V(2), x);
}

}  // namespace

template <>
const Function* transcendental_functions<Isa::ISA>() {
  static const Function all[] = {
      define("exp", 4, FUNCTION((auto x), exponential(x))),
      define("expm1", 6, FUNCTION((auto x), signed_as(x, expm1_of(x)))),
      define("expm1'", 4, FUNCTION((auto d, auto x), d * exp_of(x))),
      define("log", 4, FUNCTION((auto x), logarithm(x))),
      define("log1p", 6, FUNCTION((auto x), signed_as(x, log1p_of(x)))),
      define("log1p'", 1, FUNCTION((auto d, auto x), quotient(d, 1 + x))),
      define("log2", 6, FUNCTION((auto x), log2_of(x))),
      define("log2'", 1, FUNCTION((auto d, auto x), quotient(scaled(d, M_LOG2E), x))),
      define("log10", 6, FUNCTION((auto x), log10_of(x))),
      define("log10'", 1, FUNCTION((auto d, auto x), quotient(scaled(d, M_LOG10E), x))),
      define("cbrt", 8, FUNCTION((auto x), cbrt_of(x))),
      define("cbrt'", 1, FUNCTION((auto d, auto y), quotient(d, 3 * y * y))),
      define("rcbrt", 8, FUNCTION((auto x), inverse(cbrt_of(x)))),
      define("rcbrt'", 8, FUNCTION((auto d, auto x), quotient(d, -3 * cbrt_of(x) * x))),

      define("sin", 6, FUNCTION((auto x), wave<false>(x))),
      define("sin'", 6, FUNCTION((auto d, auto x), d * wave<true>(x))),
      define("cos", 6, FUNCTION((auto x), wave<true>(x))),
      define("cos'", 6, FUNCTION((auto d, auto x), -d * wave<false>(x))),
      define("tan", 8, FUNCTION((auto x), tan_of(x))),
      define("tan'", 1, FUNCTION((auto d, auto y), d * (1 + y * y))),
      define("arcsin", 6, FUNCTION((auto x), asin_of(x))),
      define("arcsin'", 2, FUNCTION((auto d, auto x), quotient(d, square_root((1 - x) * (1 + x))))),
      define("arccos", 8, FUNCTION((auto x), acos_of(x))),
      define("arccos'", 2,
             FUNCTION((auto d, auto x), quotient(-d, square_root((1 - x) * (1 + x))))),
      define("arctan", 6, FUNCTION((auto x), atan_of(x))),
      define("arctan'", 1, FUNCTION((auto d, auto x), quotient(d, 1 + x * x))),
      define("sinh", 8, FUNCTION((auto x), sinh_of(x))),
      define("sinh'", 6, FUNCTION((auto d, auto x), d * cosh_of(x))),
      define("cosh", 6, FUNCTION((auto x), cosh_of(x))),
      define("cosh'", 8, FUNCTION((auto d, auto x), d * sinh_of(x))),
      define("tanh", 6, FUNCTION((auto x), hyperbolic_tangent(x))),
      define("arcsinh", 10, FUNCTION((auto x), asinh_of(x))),
      define("arcsinh'", 2, FUNCTION((auto d, auto x), quotient(d, square_root(1 + x * x)))),
      define("arccosh", 10, FUNCTION((auto x), acosh_of(x))),
      define("arccosh'", 2,
             FUNCTION((auto d, auto x), quotient(d, square_root((x - 1) * (x + 1))))),
      define("arctanh", 8, FUNCTION((auto x), atanh_of(x))),
      define("arctanh'", 1, FUNCTION((auto d, auto x), quotient(d, (1 - x) * (1 + x)))),

      define("erf", 8, FUNCTION((auto x), error_function(x))),
      define("erf'", 4, FUNCTION((auto d, auto x), scaled(d, M_2_SQRTPI) * exp_of(-x * x))),
      define("erfinv'", 4, FUNCTION((auto d, auto y), scaled(d, 1 / M_2_SQRTPI) * exp_of(y * y))),
      define("gammaln", 24, FUNCTION((auto x), log_gamma(x))),
      define("sigmoid", 5, FUNCTION((auto x), sigmoid(x))),
      define("softplus", 10, FUNCTION((auto x), softplus(x))),
      define("softplus'", 6, FUNCTION((auto d, auto y), -d * expm1_of(-y))),

      define("power", 8, FUNCTION((auto a, auto b), power(a, b))),
      define("power'a", 8, FUNCTION((auto d, auto a, auto b), d * slope_in_base(a, b))),
      define("power'b", 16,
             FUNCTION((auto d, auto a, auto b), d * slope_in_exponent(a, power(a, b)))),
      define("power'b from result", 4,
             FUNCTION((auto d, auto y, auto a), d * slope_in_exponent(a, y))),
      define("ldexp", 8, FUNCTION((auto a, auto b), a * power_of_two(b))),
      define("ldexp'a", 8, FUNCTION((auto d, auto, auto b), d * power_of_two(b))),
      define("ldexp'b", 8,
             FUNCTION((auto d, auto a, auto b), scaled(d, M_LN2) * a * power_of_two(b))),
      define("arctan2", 8, FUNCTION((auto a, auto b), arctan2(a, b))),
      define("arctan2'a", 2, FUNCTION((auto d, auto a, auto b), d * quotient(b, a * a + b * b))),
      define("arctan2'b", 2, FUNCTION((auto d, auto a, auto b), d * quotient(-a, a * a + b * b))),
      {},
  };
  return all;
}

}  // namespace kernels
