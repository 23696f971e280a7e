// Applies functions of vectors to arrays of any length. The last values go through the same
// function as the others, so a result never depends on its position or on the number of threads.
#pragma once

#include "runtime/dispatch.h"
#include "runtime/parallel.h"
#include "runtime/prefetch.h"
#include "simd/vectors.h"

namespace kernels::ISA {

constexpr Isa kIsa = Isa::ISA;

// The first `count` lanes come from memory, and the others are zero.
template <class T>
INLINE Vec<T> load_first(const T* values, Index count) {
#if defined(__AVX512F__)
  const unsigned mask = (1u << count) - 1;
  if constexpr (std::is_same_v<T, float>) return _mm512_maskz_loadu_ps(mask, values);
  if constexpr (std::is_same_v<T, double>) return _mm512_maskz_loadu_pd(mask, values);
#elif defined(__AVX2__)
  if constexpr (std::is_same_v<T, float>) {
    return _mm256_maskload_ps(values, _mm256_castps_si256(lane_numbers<T>() < T(count)));
  }
  if constexpr (std::is_same_v<T, double>) {
    return _mm256_maskload_pd(values, _mm256_castpd_si256(lane_numbers<T>() < T(count)));
  }
#endif
  T lanes[kWidth<T>] = {};
  for (Index i = 0; i < kWidth<T>; ++i) {
    if (i < count) lanes[i] = values[i];
  }
  return Vec<T>::load_unaligned(lanes);
}

template <class T>
INLINE void store_first(T* out, Index count, Vec<T> values) {
#if defined(__AVX512F__)
  const unsigned mask = (1u << count) - 1;
  if constexpr (std::is_same_v<T, float>) return _mm512_mask_storeu_ps(out, mask, values);
  if constexpr (std::is_same_v<T, double>) return _mm512_mask_storeu_pd(out, mask, values);
#endif
  T lanes[kWidth<T>];
  values.store_unaligned(lanes);
  for (Index i = 0; i < kWidth<T>; ++i) {
    if (i < count) out[i] = lanes[i];
  }
}

// out[i] = function(in[i]...), on the calling thread. `out` may be one of the inputs.
template <class T, class Function, class... In>
INLINE void map_row(Index size, T* out, Function function, const In*... in) {
  Index i = 0;
  for (; i + kWidth<T> <= size; i += kWidth<T>) {
    (prefetch_ahead(in + i), ..., prefetch_ahead(out + i));
    function(Vec<T>::load_unaligned(in + i)...).store_unaligned(out + i);
  }
  if (i < size) store_first<T>(out + i, size - i, function(load_first(in + i, size - i)...));
}

// As map_row, for a long function with no branch. The processor looks too few instructions ahead to
// overlap two of its calls, so the compiler is given two to interleave.
template <class T, class Function, class... In>
INLINE void map_row_in_pairs(Index size, T* out, Function function, const In*... in) {
  Index i = 0;
  for (; i + 2 * kWidth<T> <= size; i += 2 * kWidth<T>) {
    UNROLL for (Index at = 0; at < 2 * kWidth<T>; at += kLineBytes / sizeof(T)) {
      (prefetch_ahead(in + i + at), ..., prefetch_ahead(out + i + at));
    }
    const Vec<T> first = function(Vec<T>::load_unaligned(in + i)...);
    const Vec<T> second = function(Vec<T>::load_unaligned(in + i + kWidth<T>)...);
    first.store_unaligned(out + i);
    second.store_unaligned(out + i + kWidth<T>);
  }
  for (; i < size; i += kWidth<T>) {
    const Index count = least(kWidth<T>, size - i);
    store_first<T>(out + i, count, function(load_first(in + i, count)...));
  }
}

// As map_row, in parallel if that pays. `cost` is 1 for an addition, and about 4 for exp.
template <class T, class Function, class... In>
void map(Index size, Index cost, T* out, Function function, const In*... in) {
  constexpr Index kCacheLine = kLineBytes / sizeof(T);
  parallel_for(size, cost, kCacheLine, [&](Index begin, Index end) {
    map_row(end - begin, out + begin, function, (in + begin)...);
  });
}

}  // namespace kernels::ISA
