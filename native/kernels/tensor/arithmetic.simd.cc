// The functions that need no approximation, and their gradients.
//
// "f'" takes the result's gradient and then f's argument x or its result y. "f'a" and "f'b" take
// that gradient and both arguments, and give the gradient of one.
#include "simd/define_function.h"
#include "simd/maths.h"

namespace kernels {
using namespace ISA;
namespace {

using xsimd::abs;

constexpr double kPi = 3.14159265358979323846;

template <class V>
using Scalar = typename V::value_type;

template <class T>
INLINE Vec<T> flag(Mask<T> condition) {
  return pick(condition, 1, 0);
}

template <class V>
INLINE V sign_of(V x) {
  return pick(x > 0, 1, pick(x < 0, -1, abs(x)));
}

template <class V>
INLINE V scaled(V x, double factor) {
  return x * Scalar<V>(factor);
}

// Rounding keeps the sign of a zero, which xsimd loses on some processors.
template <class V>
INLINE V whole(V rounded, V x) {
  return xsimd::copysign(rounded, x);
}

template <class V>
INLINE V round_half_away(V x) {
  const V cut = xsimd::trunc(abs(x));
  return whole(pick(abs(x) - cut >= Scalar<V>(0.5), cut + 1, cut), x);
}

template <class V>
INLINE V round_half_down(V x) {
  const V below = xsimd::floor(x), above = xsimd::ceil(x);
  return whole(pick(x - below <= above - x, below, above), x);
}

template <class V>
INLINE V bounded(V x, V lowest, V highest) {
  return pick(x > highest, highest, pick(x < lowest, lowest, x));
}

// The remainder has the divisor's sign.
template <class T>
INLINE Vec<T> modulo(Vec<T> a, Vec<T> b) {
  const Exact exact = [](double x, double y) {
    const double rest = std::fmod(x, y);
    return rest == 0 ? std::copysign(0., y) : (rest < 0) != (y < 0) ? rest + y : rest;
  };
  if constexpr (kIsFloat<T>) {
    const auto rest = [](Vec<double> x, Vec<double> y) { return x - y * xsimd::floor(x / y); };
    // A quotient of 24 bits keeps the product exact.
    const Mask<T> is_easy = (abs(a) < abs(b) * T(1 << 24)) & is_finite(b);
    return mended(xsimd::copysign(through_double(rest, a, b), b), ~is_easy, exact, a, b);
  } else {
    return recompute(a, Vec<T>(1), exact, a, b);
  }
}

template <class T>
[[gnu::noinline]] Vec<T> hypotenuse(Vec<T> a, Vec<T> b) {
  constexpr T kSafe = kIsFloat<T> ? 1e15 : 1e140;
  const Vec<T> result = square_root(a * a + b * b);
  const Mask<T> is_easy = (result < kSafe) & ((result > 1 / kSafe) | ((a == 0) & (b == 0)));
  return mended(result, ~is_easy, [](double x, double y) { return std::hypot(x, y); }, a, b);
}

template <class V>
INLINE V quotient_or_zero(V a, V b) {
  return pick(b == 0, 0, quotient(a, b));
}

template <class V>
INLINE V smooth_l1(V x, V sigma) {
  const V square = sigma * sigma, corner = inverse(square);
  return pick(abs(x) > corner, abs(x) - scaled(corner, 0.5), scaled(x, 0.5) * x * square);
}

// `rest` is the gradient times the product of the factors that are not zero.
template <class V>
INLINE V gradient_of_factor(V rest, V zeros, V x) {
  return pick(zeros > flag(x == 0), 0, pick(x == 0, rest, quotient(rest, x)));
}

}  // namespace

template <>
const Function* arithmetic_functions<Isa::ISA>() {
  static const Function all[] = {
      define("copy", 1, FUNCTION((auto x), x)),
      define("zero", 1, FUNCTION((auto x), decltype(x)(0))),
      define("negative", 1, FUNCTION((auto x), -x)),
      define("abs", 1, FUNCTION((auto x), abs(x))),
      define("abs'", 1, FUNCTION((auto d, auto x), d * sign_of(x))),
      define("sign", 1, FUNCTION((auto x), sign_of(x))),
      define("square", 1, FUNCTION((auto x), x * x)),
      define("square'", 1, FUNCTION((auto d, auto x), d * (x + x))),
      define("cube", 1, FUNCTION((auto x), x * x * x)),
      define("cube'", 1, FUNCTION((auto d, auto x), d * (3 * (x * x)))),
      define("reciprocal", 1, FUNCTION((auto x), inverse(x))),
      define("reciprocal'", 1, FUNCTION((auto d, auto x), -quotient(d, x * x))),
      define("sqrt", 2, FUNCTION((auto x), square_root(x))),
      define("sqrt'", 1, FUNCTION((auto d, auto y), quotient(d, y + y))),
      define("rsqrt", 2, FUNCTION((auto x), inverse(square_root(x)))),
      define("rsqrt'", 2, FUNCTION((auto d, auto x), quotient(d, square_root(x) * x * -2))),
      define("degrees", 1, FUNCTION((auto x), scaled(x, 180 / kPi))),
      define("radians", 1, FUNCTION((auto x), scaled(x, kPi / 180))),

      define("floor", 1, FUNCTION((auto x), whole(xsimd::floor(x), x))),
      define("ceil", 1, FUNCTION((auto x), whole(xsimd::ceil(x), x))),
      define("trunc", 1, FUNCTION((auto x), whole(xsimd::trunc(x), x))),
      define("round half even", 1, FUNCTION((auto x), whole(xsimd::nearbyint(x), x))),
      define("round half away", 1, FUNCTION((auto x), round_half_away(x))),
      define("round half down", 1, FUNCTION((auto x), round_half_down(x))),

      define("relu", 1, FUNCTION((auto x), pick(x <= 0, 0, x))),
      // A result that is not positive is 0 or NaN, and so is its gradient.
      define("relu'", 1, FUNCTION((auto d, auto y), pick(y > 0, d, y))),
      define("sigmoid'", 1, FUNCTION((auto d, auto y), d * (y * (1 - y)))),
      define("tanh'", 1, FUNCTION((auto d, auto y), d * (1 - y * y))),
      define("softsign", 1,
             FUNCTION((auto x), pick(is_finite(x), quotient(x, 1 + abs(x)), sign_of(x)))),
      define("softsign'", 1, FUNCTION((auto d, auto x), quotient(d, (1 + abs(x)) * (1 + abs(x))))),
      define<kCheap>("clip", 1, FUNCTION((auto x, auto low, auto high), bounded(x, low, high))),
      define("clip'", 1,
             FUNCTION((auto d, auto x, auto low, auto high), pick((x > high) | (x < low), 0, d))),
      define("hard_sigmoid", 1,
             FUNCTION((auto x, auto slope, auto shift),
                      bounded<decltype(x)>(slope * x + shift, 0, 1))),
      define("hard_sigmoid'", 1,
             FUNCTION((auto d, auto x, auto slope, auto shift),
                      pick((slope * x + shift > 0) & (slope * x + shift < 1), d * slope, 0))),
      define("smooth_l1", 2, FUNCTION((auto x, auto sigma), smooth_l1(x, sigma))),
      define("smooth_l1'", 1,
             FUNCTION((auto d, auto x, auto sigma),
                      d * bounded<decltype(x)>(sigma * sigma * x, -1, 1))),

      define<kCheap>("add", 1, FUNCTION((auto a, auto b), a + b)),
      define("add 3", 2, FUNCTION((auto a, auto b, auto c), a + b + c)),
      define("add 4", 2, FUNCTION((auto a, auto b, auto c, auto d), a + b + c + d)),
      define<kCheap>("subtract", 1, FUNCTION((auto a, auto b), a - b)),
      define<kCheap>("multiply", 1, FUNCTION((auto a, auto b), a * b)),
      define("multiply'a", 1, FUNCTION((auto d, auto, auto b), d * b)),
      define("divide", 1, FUNCTION((auto a, auto b), quotient(a, b))),
      define("divide'a", 1, FUNCTION((auto d, auto, auto b), quotient(d, b))),
      define("divide'b", 2, FUNCTION((auto d, auto a, auto b), -d * quotient(quotient(a, b), b))),
      define("mod", 8, FUNCTION((auto a, auto b), modulo(a, b))),
      define("mod'b", 2, FUNCTION((auto d, auto a, auto b), -d * xsimd::floor(quotient(a, b)))),
      define<kCheap>("maximum", 1, FUNCTION((auto a, auto b), pick((a > b) | (a != a), a, b))),
      define("maximum'a", 1, FUNCTION((auto d, auto a, auto b), pick(a >= b, d, 0))),
      define("maximum'b", 1, FUNCTION((auto d, auto a, auto b), pick(a < b, d, 0))),
      define<kCheap>("minimum", 1, FUNCTION((auto a, auto b), pick((a < b) | (a != a), a, b))),
      define("minimum'a", 1, FUNCTION((auto d, auto a, auto b), pick(a <= b, d, 0))),
      define("minimum'b", 1, FUNCTION((auto d, auto a, auto b), pick(a > b, d, 0))),
      define("hypot", 3, FUNCTION((auto a, auto b), hypotenuse(a, b))),
      define("hypot'a", 4, FUNCTION((auto d, auto a, auto b), d * quotient(a, hypotenuse(a, b)))),
      define("hypot'b", 4, FUNCTION((auto d, auto a, auto b), d * quotient(b, hypotenuse(a, b)))),
      define("copysign", 1, FUNCTION((auto a, auto b), xsimd::copysign(a, b))),
      define("copysign'a", 1, FUNCTION((auto d, auto a, auto b), d ^ xsimd::bitofsign(a ^ b))),

      define("equal", 1, FUNCTION((auto a, auto b), flag(a == b))),
      define("not_equal", 1, FUNCTION((auto a, auto b), flag(~(a == b)))),
      define("greater", 1, FUNCTION((auto a, auto b), flag(a > b))),
      define("greater_equal", 1, FUNCTION((auto a, auto b), flag(a >= b))),
      define("less", 1, FUNCTION((auto a, auto b), flag(a < b))),
      define("less_equal", 1, FUNCTION((auto a, auto b), flag(a <= b))),
      define("logical_and", 1, FUNCTION((auto a, auto b), flag(~((a == 0) | (b == 0))))),
      define("logical_or", 1, FUNCTION((auto a, auto b), flag(~((a == 0) & (b == 0))))),
      define("logical_xor", 1, FUNCTION((auto a, auto b), flag((a == 0) ^ (b == 0)))),
      define("logical_not", 1, FUNCTION((auto x), flag(x == 0))),
      define("nonzero", 1, FUNCTION((auto x), flag(~(x == 0)))),
      define("isnan", 1, FUNCTION((auto x), flag(~(x == x)))),
      define("isinf", 1, FUNCTION((auto x), flag(abs(x) == kInfinity<Scalar<decltype(x)>>))),
      define("isfinite", 1, FUNCTION((auto x), flag(is_finite(x)))),
      define("where", 1, FUNCTION((auto c, auto a, auto b), pick(c == 0, b, a))),

      // The terms of reductions, and their gradients.
      define("nan to 0", 1, FUNCTION((auto x), pick(x == x, x, 0))),
      define("nan to 1", 1, FUNCTION((auto x), pick(x == x, x, 1))),
      define("0 to 1", 1, FUNCTION((auto x), pick(x == 0, 1, x))),
      define("0 and nan to 1", 1, FUNCTION((auto x), pick(abs(x) > 0, x, 1))),
      define("squared difference", 1, FUNCTION((auto a, auto b), (a - b) * (a - b))),
      define("nansum'", 1, FUNCTION((auto d, auto x), pick(x == x, d, 0))),
      define("extreme'", 1, FUNCTION((auto d, auto x, auto y), pick(x == y, d, 0))),
      define("norm'", 1, FUNCTION((auto d, auto x, auto y), d * quotient_or_zero(x, y))),
      define("prod'", 2,
             FUNCTION((auto rest, auto zeros, auto x), gradient_of_factor(rest, zeros, x))),
      define("nanprod'", 2,
             FUNCTION((auto rest, auto zeros, auto x),
                      pick(x == x, gradient_of_factor(rest, zeros, x), 0))),
      define("moments'", 1,
             FUNCTION((auto slope, auto x, auto mean, auto shift), slope * (x - mean) + shift)),
      {},
  };
  return all;
}

}  // namespace kernels
