// Moves a vector's chosen lanes to its front, and back. For AVX2 and AVX-512 only: on AVX2,
// xsimd's compress and expand go a lane at a time.
#pragma once

#include <cstdint>

#include "simd/vectors.h"

namespace kernels::ISA {

#if defined(__AVX512F__)
INLINE Vec<float> packed(Vec<float> values, Mask<float> chosen) {
  return _mm512_mask_compress_ps(values, chosen.data, values);
}

INLINE Vec<float> unpacked(Vec<float> front, Mask<float> chosen, Vec<float> others) {
  return _mm512_mask_expand_ps(others, chosen.data, front);
}
#elif defined(__AVX2__)
// For each mask, the lane from which each lane is taken.
struct Shuffles {
  constexpr Shuffles() {
    for (int mask = 0; mask < 256; ++mask) {
      for (int lane = 0, count = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) == 0) continue;
        packing[mask][count] = lane;
        unpacking[mask][lane] = count++;
      }
    }
  }

  std::uint8_t packing[256][8] = {}, unpacking[256][8] = {};
};
inline constexpr Shuffles kShuffles;

INLINE Vec<float> shuffled(Vec<float> values, const std::uint8_t* lanes) {
  return _mm256_permutevar8x32_ps(values, _mm256_cvtepu8_epi32(_mm_loadu_si64(lanes)));
}

INLINE Vec<float> packed(Vec<float> values, Mask<float> chosen) {
  return shuffled(values, kShuffles.packing[chosen.mask()]);
}

INLINE Vec<float> unpacked(Vec<float> front, Mask<float> chosen, Vec<float> others) {
  return xsimd::select(chosen, shuffled(front, kShuffles.unpacking[chosen.mask()]), others);
}
#endif

}  // namespace kernels::ISA
