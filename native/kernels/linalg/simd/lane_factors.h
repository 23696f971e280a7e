// Factorisations of one matrix in each lane.
#pragma once

#include "blocks.h"

namespace batched_linalg::ISA {

template <class T>
using Mask = typename Vec<T>::batch_bool_type;

// Overwrites the lower triangle with its Cholesky factor. Returns the lanes that failed.
template <class T, class Size>
inline Mask<T> factorise_cholesky(View<Vec<T>> l, Size n) {
  Mask<T> failed(false);
  for_blocks<kTileRows>(n, [&](Index top, auto height) INLINE_LAMBDA {
    constexpr Index R = height;
    const View<Vec<T>> rows = l.from(top, 0), corner = l.from(top, top);
    Vec<T> sum[R][R];
    FOR_TILE(i, R, j, i + 1) sum[i][j] = corner(i, j);
    for (Index k = 0; k < top; ++k) {
      FOR_TILE(i, R, j, i + 1) sum[i][j] = minus_product(rows(i, k), rows(j, k), sum[i][j]);
    }
    UNROLL for (Index k = 0; k < R; ++k) {
      failed = failed | (sum[k][k] <= Vec<T>(0));
      const Vec<T> root = square_root(sum[k][k]);
      corner(k, k) = root;
      UNROLL for (Index i = k + 1; i < R; ++i) {
        corner(i, k) = sum[i][k] = quotient(sum[i][k], root);
        UNROLL for (Index j = k + 1; j <= i; ++j) {
          sum[i][j] = minus_product(sum[i][k], sum[j][k], sum[i][j]);
        }
      }
    }
    const Index below = top + R;
    if (below < n) solve_rows<R>(l, false, l.from(below, 0).transposed(), top, n - below);
  });
  return failed;
}

// Swaps row k of X with the row, at or below it, that `pivot` names in each lane.
template <class T, class Size, class Columns>
inline void swap_rows(View<Vec<T>> x, Size n, Columns columns, Index k, Vec<T> pivot) {
  // Visit every row below k or, if that is fewer, the one row of each lane.
  const bool by_lane = n - 1 - k > kWidth<T>;
  if (n > 4 && xsimd::all(pivot == Vec<T>(k))) return;
  T row_of_lane[kWidth<T>];
  pivot.store_unaligned(row_of_lane);
  const Vec<T> key = by_lane ? lane_numbers<T>() : pivot - T(k + 1);
  const Index visits = by_lane ? kWidth<T> : n - 1 - k;
  for_blocks<8>(columns, [&](Index left, auto width) INLINE_LAMBDA {
    constexpr Index C = width;
    Vec<T> kept[C], count(0);
    UNROLL for (Index j = 0; j < C; ++j) kept[j] = x(k, left + j);
    for (Index visit = 0; visit < visits; ++visit, count += 1) {
      const Mask<T> chosen = key == count;
      const View<Vec<T>> row = x.from(by_lane ? Index(row_of_lane[visit]) : k + 1 + visit, left);
      UNROLL for (Index j = 0; j < C; ++j) {
        const Vec<T> other = row(0, j);
        row(0, j) = xsimd::select(chosen, kept[j], other);
        kept[j] = xsimd::select(chosen, other, kept[j]);
      }
    }
    UNROLL for (Index j = 0; j < C; ++j) x(k, left + j) = kept[j];
  });
}

// The first row, at or below k, with column k's largest magnitude.
template <class T, class Size>
INLINE Vec<T> find_pivot(View<Vec<T>> a, Size n, Index k) {
  Vec<T> largest = xsimd::abs(a(k, k)), row(k), pivot = row;
  for (Index i = k + 1; i < n; ++i) {
    const Vec<T> magnitude = xsimd::abs(a(i, k));
    const Mask<T> larger = magnitude > largest;
    row += 1;
    largest = xsimd::select(larger, magnitude, largest);
    pivot = xsimd::select(larger, row, pivot);
  }
  return pivot;
}

// Crout's LU factorisation with partial pivoting, in place. Pivots count from 0.
template <class T, class Size>
inline void factorise_lu(View<Vec<T>> a, Size n, Vec<T>* pivots) {
  for_blocks<kTileRows>(n, [&](Index top, auto height) INLINE_LAMBDA {
    constexpr Index R = height;
    if (top > 0) {
      subtract_rows<R>(a.from(top, top).transposed(), n - top, a.from(0, top).transposed(),
                       a.from(top, 0).transposed(), top);
    }
    UNROLL for (Index c = 0; c < R; ++c) {
      const Index k = top + c;
      pivots[k] = find_pivot(a, n, k);
      swap_rows(a, n, n, k, pivots[k]);
      const Vec<T> divisor = xsimd::select(a(k, k) == Vec<T>(0), Vec<T>(1), a(k, k));
      for (Index i = k + 1; i < n; ++i) {
        // A true division makes a repeated row cancel exactly, so that it is found singular.
        const Vec<T> factor = a(i, k) = quotient(a(i, k), divisor);
        UNROLL for (Index j = c + 1; j < R; ++j) {
          a(i, top + j) = minus_product(factor, a(k, top + j), a(i, top + j));
        }
      }
    }
    if (top + R < n) solve_rows<R>(a, true, a.from(0, top + R), top, n - top - R);
  });
}

template <class T, class Size>
INLINE Mask<T> has_zero_on_diagonal(View<Vec<T>> a, Size n) {
  Mask<T> found(false);
  for (Index i = 0; i < n; ++i) found = found | (a(i, i) == Vec<T>(0));
  return found;
}

}  // namespace batched_linalg::ISA
