// Register-tiled arithmetic for both methods. The right operand and the result are matrices of
// vectors. The left operand holds vectors too (lanes) or scalars, which are broadcast (tiles).
#pragma once

#include "matrices.h"

namespace batched_linalg::ISA {

// 12 accumulators and 4 operands fill AVX2's 16 registers.
constexpr Index kTileRows = 4;
constexpr Index kTileColumns = 3;

#define FOR_TILE(i, rows, j, columns) \
  UNROLL for (Index i = 0; i < rows; ++i) UNROLL for (Index j = 0; j < columns; ++j)

// sum += A B, or sum -= A B.
template <bool Subtract, Index R, Index C, class E, class V>
INLINE void accumulate(V (&sum)[R][C], View<E> a, View<V> b, Index depth) {
  for (Index k = 0; k < depth; ++k) {
    V row[C];
    UNROLL for (Index j = 0; j < C; ++j) row[j] = b(k, j);
    FOR_TILE(i, R, j, C) {
      const V factor(a(i, k));
      sum[i][j] = Subtract ? minus_product(factor, row[j], sum[i][j])
                           : xsimd::fma(factor, row[j], sum[i][j]);
    }
  }
}

// C -= A B for R rows.
template <Index R, class E, class V, class Size>
inline void subtract_rows(View<V> c, Size columns, View<E> a, View<V> b, Index depth) {
  for_blocks<kTileColumns>(columns, [&](Index left, auto width) INLINE_LAMBDA {
    constexpr Index C = width;
    V sum[R][C];
    FOR_TILE(i, R, j, C) sum[i][j] = c(i, left + j);
    accumulate<true>(sum, a, b.from(0, left), depth);
    FOR_TILE(i, R, j, C) c(i, left + j) = sum[i][j];
  });
}

// Forward substitution for rows [top, top + R) of X, whose earlier rows are solved.
template <Index R, class E, class V, class Size>
inline void solve_rows(View<E> l, bool unit_diagonal, View<V> x, Index top, Size columns) {
  const View<E> corner = l.from(top, top);
  V reciprocal[R];
  UNROLL for (Index i = 0; i < R; ++i) reciprocal[i] =
      unit_diagonal ? V(1) : V(quotient(E(1), corner(i, i)));
  for_blocks<kTileColumns>(columns, [&](Index left, auto width) INLINE_LAMBDA {
    constexpr Index C = width;
    const View<V> tile = x.from(top, left);
    V sum[R][C];
    FOR_TILE(i, R, j, C) sum[i][j] = tile(i, j);
    accumulate<true>(sum, l.from(top, 0), x.from(0, left), top);
    UNROLL for (Index i = 0; i < R; ++i) {
      FOR_TILE(k, i, j, C) sum[i][j] = minus_product(V(corner(i, k)), sum[k][j], sum[i][j]);
      UNROLL for (Index j = 0; j < C; ++j) sum[i][j] *= reciprocal[i];
    }
    FOR_TILE(i, R, j, C) tile(i, j) = sum[i][j];
  });
}

// X = inv(L) X.
template <class E, class V, class Size>
inline void solve_lower(View<E> l, bool unit_diagonal, Size n, View<V> x, Size columns) {
  for_blocks<kTileRows>(n, [&](Index top, auto height) INLINE_LAMBDA {
    solve_rows<height>(l, unit_diagonal, x, top, columns);
  });
}

// X = inv(U) X.
template <class E, class V, class Size>
INLINE void solve_upper(View<E> u, Size n, View<V> x, Size columns) {
  solve_lower(u.half_turned(n), false, n, x.upside_down(n), columns);
}

// X = U X.
template <class E, class V, class Size>
inline void multiply_upper(View<E> u, Size n, View<V> x, Size columns) {
  for_blocks<kTileRows>(n, [&](Index top, auto height) INLINE_LAMBDA {
    for_blocks<kTileColumns>(columns, [&](Index left, auto width) INLINE_LAMBDA {
      constexpr Index R = decltype(height)::value, C = width;
      const View<E> corner = u.from(top, top);
      const View<V> tile = x.from(top, left);
      V sum[R][C];
      FOR_TILE(i, R, j, C) {
        sum[i][j] = V(corner(i, i)) * tile(i, j);
        UNROLL for (Index k = i + 1; k < R; ++k) {
          sum[i][j] = xsimd::fma(V(corner(i, k)), tile(k, j), sum[i][j]);
        }
      }
      if (top + R < n) accumulate<false>(sum, corner.from(0, R), tile.from(R, 0), n - top - R);
      FOR_TILE(i, R, j, C) tile(i, j) = sum[i][j];
    });
  });
}

// X = alpha inv(A) X or alpha A X, for a triangular A.
template <class T, class E, class Size>
INLINE void apply_triangle(bool solve, T alpha, View<E> a, bool lower, Size n, View<Vec<T>> x,
                           Size columns) {
  if (alpha != 1) {
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j < columns; ++j) x(i, j) *= alpha;
  }
  if (solve != lower) {
    a = a.half_turned(n);
    x = x.upside_down(n);
  }
  solve ? solve_lower(a, false, n, x, columns) : multiply_upper(a, n, x, columns);
}

}  // namespace batched_linalg::ISA
