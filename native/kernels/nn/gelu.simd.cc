// xsimd's erf would lose the lower tail to cancellation, and its erfc to the rounding of the square
// in the exponent, so this combines their series differently.
#include "nn/gelu.h"

#include <cmath>

#include "simd/define_function.h"
#include "simd/map.h"
#include "simd/maths.h"
#include "simd/packing.h"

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

// The parts of the distribution at x, for `a`, which is |x| up to some bound.
struct Formulas {
  INLINE Formulas(Vec<float> x, Vec<float> a) {
    using V = Vec<float>;
    using Series = xsimd::kernel::detail::erf_kernel<V>;
    const V half = a * -0.5f, exponent = half * a;
    bell = modest_exponential(exponent, remainder_of_product<float>(half, a, exponent));
    // With t = a / sqrt(2), the series is in t / (1 + t) - 0.4, from t = 2 / 3.
    tail_per_bell = Series::erfc2(
        quotient(xsimd::fma(a, V(0.6f), V(float(-0.4 * M_SQRT2))), a + float(M_SQRT2)));
    central = xsimd::fma(x * float(M_SQRT1_2 / 2), Series::erf1(x * 0.5f * x), V(0.5f));
  }

  // `tail_per_bell` is for both tails together, and `central` is the probability up to kCentre.
  Vec<float> bell, tail_per_bell, central;
};
constexpr float kCentre = M_SQRT2 * 2 / 3;
#if defined(__FMA__) || defined(__aarch64__)
constexpr float kLowerTail = -1.75f;
#else
constexpr float kLowerTail = -0.75f;
#endif

// The probability is good to 4 ulp above kLowerTail, and to 20 below.
INLINE Normal<float> normal(Vec<float> x) {
  const Vec<float> a = xsimd::min(xsimd::abs(x), Vec<float>(13.f));
  const Formulas at(x, a);
  const Vec<float> bell = pick(a < 13.f, at.bell, 0), tail = bell * 0.5f * at.tail_per_bell;
  return {bell * float(kPeakDensity),
          xsimd::select(a < kCentre, at.central, xsimd::select(x < 0.f, tail, 1.f - tail))};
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

void gelu_row(Index size, const double* in, double* out) {
  const auto gelu = [](Vec<double> x) {
    return at_least_far_left<double>(x) * normal(x).probability;
  };
  map_row(size, out, gelu, in);
}

INLINE Vec<float> gelu_in_centre(Vec<float> x) { return x * Formulas(x, xsimd::abs(x)).central; }

// Right only from kLowerTail on. Beyond 6 the tail is lost in rounding.
INLINE Vec<float> gelu_off_centre(Vec<float> x) {
  const Vec<float> a = xsimd::min(xsimd::abs(x), Vec<float>(6.f));
  const Formulas at(x, a);
  return xsimd::fma(a * -0.5f * at.bell, at.tail_per_bell, xsimd::max(x, Vec<float>(0.f)));
}

// Only the ratio of the tail to the bell needs double precision, until the bell underflows.
INLINE Vec<float> gelu_in_tail(Vec<float> x) {
  using V = Vec<double>;
  using Series = xsimd::kernel::detail::erf_kernel<V>;
  const auto per_bell = [](V wide, V) INLINE_LAMBDA {
    const V t = wide * -M_SQRT1_2;
    return wide * 0.5 * xsimd::select(t < 2.2, Series::erfc2(t), Series::erfc3(t));
  };
  const Vec<float> half = x * -0.5f, exponent = half * x;
  const Vec<float> result =
      modest_exponential(exponent, remainder_of_product<float>(half, x, exponent)) *
      through_double(per_bell, x, x);
  const auto whole = [](V unbounded, V) {
    const V wide = at_least_far_left<double>(unbounded);
    return wide * 0.5 * xsimd::erfc(wide * -M_SQRT1_2);
  };
  constexpr float kReach = -6 * M_SQRT2;
  if (__builtin_expect(xsimd::none(x < kReach), 1)) return result;
  return xsimd::select(x < kReach, through_double(whole, x, x), result);
}

void gelu_of_tail(Index size, float* values) {
  map_row(size, values, [](Vec<float> x) { return gelu_in_tail(x); }, values);
}

#ifdef __AVX2__
// As map_row for up to kBlock values, but the rare ones are packed together and go to `redo`.
template <class Function, class IsRare>
INLINE void map_sorting_out(Index size, const float* in, float* out, Function function,
                            IsRare is_rare, void (*redo)(Index, float*)) {
  using V = Vec<float>;
  float rare[kBlock + kWidth<float>];
  Index count = 0;
  const auto for_vectors = [&](auto body) INLINE_LAMBDA {
    Index i = 0;
    for (; i + kWidth<float> <= size; i += kWidth<float>)
      body(i, V::load_unaligned(in + i), kWidth<float>);
    if (i < size) body(i, load_first(in + i, size - i), size - i);
  };
  for_vectors([&](Index, V x, Index) INLINE_LAMBDA {
    const Mask<float> chosen = is_rare(x);
    packed(x, chosen).store_unaligned(rare + count);
    count += xsimd::count(chosen);
  });
  redo(count, rare);
  count = 0;
  for_vectors([&](Index i, V x, Index lanes) INLINE_LAMBDA {
    prefetch_ahead(in + i, kBlock * sizeof(float)), prefetch_ahead(out + i);
    const Mask<float> chosen = is_rare(x);
    const V result = unpacked(V::load_unaligned(rare + count), chosen, function(x));
    lanes == kWidth<float> ? result.store_unaligned(out + i)
                           : store_first<float>(out + i, lanes, result);
    count += xsimd::count(chosen);
  });
}

void gelu_of_outliers(Index size, float* values) {
  map_sorting_out(size, values, values, FUNCTION((Vec<float> x), gelu_off_centre(x)),
                  FUNCTION((Vec<float> x), x < kLowerTail), gelu_of_tail);
}

void gelu_block(Index size, const float* in, float* out) {
  map_sorting_out(size, in, out, FUNCTION((Vec<float> x), gelu_in_centre(x)),
                  FUNCTION((Vec<float> x), xsimd::abs(x) >= kCentre), gelu_of_outliers);
}
#else
// Lists where the values in the lower tail are, and returns their number. It may write kSure more.
constexpr Index kSure = 5;
Index find_lower_tail(Index size, const float* in, std::uint16_t* places) {
  Index count = 0, group = 0;
  for (; group + 64 <= size; group += 64) {
    std::uint64_t low = 0;
    UNROLL for (Index i = 0; i < 64; i += kWidth<float>) {
      low |= (Vec<float>::load_unaligned(in + group + i) < kLowerTail).mask() << i;
    }
    // A loop that stopped at the last one would be mispredicted in most groups.
    do {
      UNROLL for (Index i = 0; i < kSure; ++i, low &= low - 1) {
        places[count] = group + __builtin_ctzll(low | 1ull << 63);
        count += low != 0;
      }
    } while (low != 0);
  }
  for (; group < size; count += in[group++] < kLowerTail) places[count] = group;
  return count;
}

// The few values in the lower tail are gathered, and computed again.
void gelu_block(Index size, const float* in, float* out) {
  float tail[kBlock];
  std::uint16_t places[kBlock + kSure];
  const auto gelu = [](Vec<float> x) INLINE_LAMBDA {
    return xsimd::select(xsimd::abs(x) >= kCentre, gelu_off_centre(x), gelu_in_centre(x));
  };
  const Index count = find_lower_tail(size, in, places);
  for (Index i = 0; i < count; ++i) tail[i] = in[places[i]];
  map_row_in_pairs(size, out, gelu, in);
  gelu_of_tail(count, tail);
  for (Index i = 0; i < count; ++i) out[places[i]] = tail[i];
}
#endif

void gelu_row(Index size, const float* in, float* out) {
  for (Index i = 0; i < size; i += kBlock) gelu_block(least(size - i, kBlock), in + i, out + i);
}

}  // namespace

template <Isa isa, class T>
void Gelu<isa, T>::forward(Index size, const T* in, T* out) {
  parallel_for(size, kCost, kBlock,
               [=](Index begin, Index end) { gelu_row(end - begin, in + begin, out + begin); });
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
