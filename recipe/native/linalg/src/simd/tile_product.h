// The product of one pair of matrices at a time. C must be at least one vector wide.
#pragma once

#include "panels.h"

namespace batched_linalg::ISA {

// As many rows of a panel as stay in the first-level cache.
template <class T>
constexpr Index kDepth = 24576 / (kPanel<T> * sizeof(T));

// C's vectors in each row of a matrix. The last starts at `last`, and so can overlap its
// neighbour rather than run past the row.
template <class T, Index C>
struct Strip {
  T* data;
  Index ld, last;

  INLINE T* operator()(Index i, Index j) const {
    return data + i * ld + (j == C - 1 ? last : j * kWidth<std::remove_const_t<T>>);
  }
};

template <class T, Index C>
INLINE void multiply_strip(Index m, Index depth, T alpha, View<const T> a, Strip<const T, C> b,
                           T beta, Strip<T, C> c) {
  using V = Vec<T>;
  constexpr Index most_rows = C == 3 ? 4 : C == 2 ? 6 : 4;
  for_blocks<most_rows>(m, [&](Index top, auto height) INLINE_LAMBDA {
    constexpr Index R = height;
    V sum[R][C];
    FOR_TILE(i, R, j, C) sum[i][j] = V(0);
    for (Index k = 0; k < depth; ++k) {
      V row[C];
      UNROLL for (Index j = 0; j < C; ++j) row[j] = V::load_unaligned(b(k, j));
      FOR_TILE(i, R, j, C) sum[i][j] = xsimd::fma(V(a(top + i, k)), row[j], sum[i][j]);
    }
    if (alpha != 1) FOR_TILE(i, R, j, C) sum[i][j] *= alpha;
    if (beta != 0) {
      FOR_TILE(i, R, j, C)
      sum[i][j] = xsimd::fma(V::load_unaligned(c(top + i, j)), V(beta), sum[i][j]);
    }
    FOR_TILE(i, R, j, C) sum[i][j].store_unaligned(c(top + i, j));
  });
}

// Computes C vectors of each row of one member, from column `left` on.
template <class T, Index C>
__attribute__((noinline)) void multiply_columns(const Product<T>& p, Index member, Index left,
                                                View<Vec<T>> panel) {
  constexpr Index w = kWidth<T>;
  const auto a = View<const T>{p.a.data + member * p.a.stride, p.a.ld, 1}.transposed(p.transpose_a);
  const auto b = View<const T>{p.b.data + member * p.b.stride, p.b.ld, 1}.transposed(p.transpose_b);
  const Index last = least((C - 1) * w, p.n - left - w);
  const Strip<T, C> c{p.c.data + member * p.c.stride + left, p.c.ld, last};
  for (Index k = 0; k < p.k; k += kDepth<T>) {
    const Index depth = least(kDepth<T>, p.k - k);
    Strip<const T, C> strip{&b(k, left), p.b.ld, last};
    if (panel.data) {
      for (Index j = 0; j < C; ++j) {
        pack(&b(k, left + (j == C - 1 ? last : j * w)), p.b.ld, p.transpose_b, depth, w,
             panel.from(0, j));
      }
      strip = {reinterpret_cast<T*>(panel.data), kPanel<T>, (C - 1) * w};
    }
    multiply_strip(p.m, depth, p.alpha, a.from(0, k), strip, k == 0 ? p.beta : 1, c);
  }
}

template <class T>
Index product(const Product<T>& p, Index begin, Index end) {
  // B is used where it lies if its rows are contiguous, and it is small or hardly reused.
  const bool packed = p.transpose_b || (p.k * p.b.ld * sizeof(T) > 16384 && p.m > 8);
  const Scratch<T> panel(packed ? least(p.k, kDepth<T>) : 0, kTileColumns);
  for (Index member = begin; member < end; ++member) {
    for_blocks<kTileColumns>(vectors_for<T>(p.n), [&](Index left, auto width) INLINE_LAMBDA {
      multiply_columns<T, width>(p, member, left * kWidth<T>,
                                 {packed ? panel.data : nullptr, kTileColumns, 1});
    });
  }
  return kNoFailure;
}

}  // namespace batched_linalg::ISA
