// Four bytes of neighbouring channels take the place of one float in Direct's product.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "inference/finishing.h"
#include "inference/layers.h"
#include "runtime/buffer.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

constexpr Index kBytes = sizeof(float);

Convolution in_words(Convolution layer) {
  layer.inputs = pieces(layer.inputs, kBytes), layer.has_bytes = true;
  return layer;
}

// Returns whether all were finite.
bool to_bytes(Index count, const float* values, float scale, float zero, std::uint8_t* bytes) {
  Floats check(0);
  for (Index i = 0; i < count; i += kLanes) {
    const Floats x = load_some(values + i, count - i);
    check = xsimd::fma(x, Floats(0), check);
    const Floats level = xsimd::clip(xsimd::fma(x, Floats(scale), Floats(zero)), {0}, {255});
    const auto whole = xsimd::nearbyint_as_int(level);
#if defined(__AVX512F__)
    const unsigned wanted = (1u << least(kLanes, count - i)) - 1;
    _mm512_mask_cvtepi32_storeu_epi8(bytes + i, wanted, whole);
#else
    std::int32_t lanes[kLanes];
    whole.store_unaligned(lanes);
    std::copy_n(lanes, least(kLanes, count - i), bytes + i);
#endif
  }
  return xsimd::all(check == check);
}

}  // namespace

template <Isa isa>
bool Quantized<isa>::is_quick() {
#if defined(__AVX512F__)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(__AVX2__)
  return __builtin_cpu_supports("avxvnni");
#else
  return false;
#endif
}

// After the words come each filter's step, and the sum of its bytes.
template <Isa isa>
Index Quantized<isa>::packed_size(const Convolution& layer) {
  return Direct<isa>::packed_size(in_words(layer)) + 2 * layer.outputs;
}

template <Isa isa>
void Quantized<isa>::pack(const Convolution& layer, const float* weights, float* packed) {
  const Convolution words = in_words(layer);
  const Index taps = layer.window.taps(), terms = layer.inputs * taps;
  const Index length = words.inputs * taps * kBytes;
  float *steps = packed + Direct<isa>::packed_size(words), *totals = steps + layer.outputs;
  Buffer scratch;
  std::int8_t* all = scratch.reserve<std::int8_t>(layer.outputs * length);
  parallel_for(layer.outputs, 4 * terms, [&](Index begin, Index end) {
    for (Index filter = begin; filter < end; ++filter) {
      const float* given = weights + filter * terms;
      std::int8_t* bytes = all + filter * length;
      float largest = 0, check = 0;
      for (Index i = 0; i < terms; ++i) {
        largest = std::max(largest, std::abs(given[i])), check += given[i] * 0;
      }
      std::fill_n(bytes, length, 0);
      const double scale = largest > 0 && check == 0 ? 127. / largest : 0;
      Index total = 0;
      for (Index input = 0; scale > 0 && input < layer.inputs; ++input) {
        std::int8_t* word = bytes + input / kBytes * taps * kBytes + input % kBytes;
        for (Index tap = 0; tap < taps; ++tap) {
          total += word[tap * kBytes] = __builtin_rint(*given++ * scale);
        }
      }
      steps[filter] = largest / 127 + check, totals[filter] = total;
    }
  });
  Direct<isa>::pack(words, reinterpret_cast<const float*>(all), packed);
}

template <Isa isa>
bool Quantized<isa>::run(const Convolution& layer, Range range, Rows in, const float* packed,
                         const Finish& finish) {
  Convolution words = in_words(layer);
  const std::uint8_t zero = range.lowest < 0 ? 128 : 0;
  const float step = std::max(-range.lowest, range.highest) / (255 - zero);
  std::memset(&words.padding, zero, kBytes);
  Buffer scratch[2];
  const Rows bytes{scratch[0].reserve<float>(layer.in.pixels() * words.inputs), words.inputs};
  std::atomic<bool> is_finite{true};
  parallel_for(layer.in.pixels(), layer.inputs, [&](Index begin, Index end) {
    const Index together =
        in.stride == words.inputs * kBytes && in.stride == layer.inputs ? end - begin : 1;
    for (Index row = begin; row < end; row += together) {
      if (!to_bytes(together * layer.inputs, in.at(row), 1 / step, zero,
                    reinterpret_cast<std::uint8_t*>(bytes.at(row)))) {
        is_finite = false;
      }
    }
  });
  if (!is_finite) return false;

  const float *steps = packed + Direct<isa>::packed_size(words), *totals = steps + layer.outputs;
  const Index length = layer.outputs + kWidest;
  float *scale = scratch[1].reserve<float>(2 * length), *shift = scale + length;
  std::fill_n(scale, 2 * length, 0.f);
  for (Index i = 0; i < layer.outputs; ++i) {
    scale[i] = finish.scale[i] * steps[i] * step;
    shift[i] = finish.shift[i] - scale[i] * zero * totals[i];
  }
  Finish from_words = finish;
  from_words.scale = scale, from_words.shift = shift;
  Direct<isa>::run(words, bytes, packed, from_words);
  return true;
}

template struct Quantized<kIsa>;

}  // namespace kernels::inference
