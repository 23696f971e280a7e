// The vocabulary of the vector kernels. The build defines ISA (a namespace) and ARCH (xsimd's).
#pragma once

#include <cstring>
#include <xsimd/xsimd.hpp>

#include "runtime/index.h"

#ifdef KERNELS_NO_INLINING
#define INLINE_LAMBDA
#else
#define INLINE_LAMBDA __attribute__((always_inline))
#endif
#define INLINE inline INLINE_LAMBDA
#define UNROLL _Pragma("GCC unroll 16")

namespace kernels::ISA {

template <class T>
using Vec = xsimd::batch<T, xsimd::ARCH>;
template <class T>
constexpr Index kWidth = Vec<T>::size;

INLINE constexpr Index least(Index a, Index b) { return a < b ? a : b; }

template <class T>
INLINE Vec<T> lane_numbers() {
  static constexpr T numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Vec<T>::load_unaligned(numbers);
}

template <class V>
INLINE V quotient(V a, V b) {
  return a / b;
}
template <class V>
INLINE V square_root(V a) {
  return xsimd::sqrt(a);
}
#ifdef __aarch64__
using NeonFloats = xsimd::batch<float, xsimd::neon64>;
// For these, xsimd refines 32-bit Arm's estimates, which are not correctly rounded.
INLINE NeonFloats quotient(NeonFloats a, NeonFloats b) { return vdivq_f32(a, b); }
INLINE NeonFloats square_root(NeonFloats a) { return vsqrtq_f32(a); }
#endif

}  // namespace kernels::ISA
