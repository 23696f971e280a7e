#include "tensor/elements.h"

#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace kernels {
namespace {

constexpr Index kGroup = 32;

// A loop of constant length is vectorised even at -O2.
template <class To, class From, class Convert>
void transform(Index count, const From* __restrict in, To* __restrict out, Convert convert) {
  Index i = 0;
  for (; i + kGroup <= count; i += kGroup) {
    for (Index j = 0; j < kGroup; ++j) out[i + j] = convert(in[i + j], out[i + j]);
  }
  for (; i < count; ++i) out[i] = convert(in[i], out[i]);
}

template <class To, class From>
void cast(Index count, const From* in, To* out) {
  transform(count, in, out, [](From value, To) {
    // Bytes wrap round alike on every processor.
    using Step = std::conditional_t<sizeof(To) == 1 && std::is_floating_point_v<From>, int, To>;
    return static_cast<To>(static_cast<Step>(value));
  });
}

#ifdef __AVX2__
// Every processor with AVX2 has these instructions.
[[gnu::target("f16c"), maybe_unused]] void cast(Index count, const _Float16* in, float* out) {
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    __m128i halves;
    std::memcpy(&halves, in + i, sizeof halves);
    _mm256_storeu_ps(out + i, _mm256_cvtph_ps(halves));
  }
  for (; i < count; ++i) out[i] = in[i];
}

[[gnu::target("f16c"), maybe_unused]] void cast(Index count, const float* in, _Float16* out) {
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(out + i, &halves, sizeof halves);
  }
  for (; i < count; ++i) out[i] = _Float16(in[i]);
}
#endif

// The upper half of a float.
enum class Bfloat16 : std::uint16_t {};

template <class To>
void cast(Index count, const Bfloat16* in, To* out) {
  transform(count, in, out, [](Bfloat16 value, To) {
    return static_cast<To>(__builtin_bit_cast(float, std::uint32_t(value) << 16));
  });
}

template <class From>
void cast(Index count, const From* in, Bfloat16* out) {
  transform(count, in, out, [](From value, Bfloat16) {
    const auto bits = __builtin_bit_cast(std::uint32_t, float(value));
    const std::uint32_t to_even = 0x7fff + (bits >> 16 & 1), quiet = 0x400000;
    return Bfloat16((value != value ? bits | quiet : bits + to_even) >> 16);
  });
}

// Booleans are bytes here, as loops over bool are not vectorised.
template <class Array, class Action>
void with_array(Element type, Array* array, Action action) {
  const auto as = [&](auto element) {
    using E = decltype(element);
    action(static_cast<std::conditional_t<std::is_const_v<Array>, const E, E>*>(array));
  };
  switch (type) {
    case Element::kFloat32:
      return as(float());
    case Element::kFloat64:
      return as(double());
    case Element::kFloat16:
      return as(_Float16());
    case Element::kBool:
    case Element::kUint8:
      return as(std::uint8_t());
    case Element::kInt32:
      return as(std::int32_t());
    case Element::kInt8:
      return as(std::int8_t());
    case Element::kInt64:
      return as(std::int64_t());
    case Element::kBfloat16:
      return as(Bfloat16());
  }
}

template <class T>
void add(Index count, const T* terms, T* sums) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  transform(count, terms, sums, [](T term, T sum) { return T(Wrapping(sum) + Wrapping(term)); });
}

}  // namespace

template <Isa isa, class T>
void Conversions<isa, T>::load(Element type, const void* array, Index first, Index count,
                               T* values) {
  with_array(type, array, [&](const auto* in) { cast(count, in + first, values); });
}

template <Isa isa, class T>
void Conversions<isa, T>::store(Element type, void* array, Index first, Index count,
                                const T* values, bool adds) {
  if (adds && type == kElementOf<T>) return add(count, values, static_cast<T*>(array) + first);
  if (adds) {
    constexpr Index kRun = 256;
    for (Index done = 0; done < count; done += kRun) {
      const Index run = count - done < kRun ? count - done : kRun;
      T sums[kRun];
      load(type, array, first + done, run, sums);
      add(run, values + done, sums);
      store(type, array, first + done, run, sums, false);
    }
  } else if (type == Element::kBool) {
    transform(count, values, static_cast<std::uint8_t*>(array) + first,
              [](T value, std::uint8_t) { return value != 0; });
  } else {
    with_array(type, array, [&](auto* out) { cast(count, values, out + first); });
  }
}

template struct Conversions<Isa::ISA, float>;
template struct Conversions<Isa::ISA, double>;
template struct Conversions<Isa::ISA, std::int64_t>;

}  // namespace kernels
