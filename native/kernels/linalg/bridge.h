// The BLAS bridge's routines, chosen by element type.
#pragma once

#include <mxnet-blas/bridge.h>

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "batched_linalg.h"

namespace batched_linalg {

template <class T>
struct Bridge;

#define BATCHED_LINALG_BRIDGE(p, T)                      \
  template <>                                            \
  struct Bridge<T> {                                     \
    static constexpr auto gemm = mxblas_cblas_##p##gemm; \
    static constexpr auto syrk = mxblas_cblas_##p##syrk; \
    static constexpr auto trsm = mxblas_cblas_##p##trsm; \
    static constexpr auto trmm = mxblas_cblas_##p##trmm; \
    static constexpr auto potrf = mxblas_##p##potrf_;    \
    static constexpr auto potri = mxblas_##p##potri_;    \
    static constexpr auto getrf = mxblas_##p##getrf_;    \
    static constexpr auto getrs = mxblas_##p##getrs_;    \
    static constexpr auto geqrf = mxblas_##p##geqrf_;    \
    static constexpr auto orgqr = mxblas_##p##orgqr_;    \
    static constexpr auto syevd = mxblas_##p##syevd_;    \
  };
BATCHED_LINALG_BRIDGE(s, float)
BATCHED_LINALG_BRIDGE(d, double)
#undef BATCHED_LINALG_BRIDGE

inline int blas_int(Index size) {
  if (size > INT_MAX) throw std::length_error("a matrix dimension exceeds the BLAS's 32 bits");
  return size;
}

template <class T>
void copy_unless_same(const T* from, Index count, T* to) {
  if (from != to) std::copy_n(from, count, to);
}

}  // namespace batched_linalg
