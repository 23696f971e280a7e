// LU factorisation with partial pivoting of one matrix at a time, and solving with it.
#pragma once

#include "panels.h"

namespace batched_linalg::ISA {

template <class T>
class TileLu {
  using V = Vec<T>;
  static constexpr Index w = kWidth<T>;

 public:
  explicit TileLu(Index n)
      : n_(n),
        lu_(vectors_for<T>(n) * w, padded(vectors_for<T>(n))),
        panel_(vectors_for<T>(n) * w, kTileColumns),
        pivot_storage_(1, vectors_for<T>(n)),
        pivots_(reinterpret_cast<int*>(pivot_storage_.data)) {}

  void load(const T* a, bool transpose) {
    pack<T>(a, n_, transpose, n_, n_, lu_);
    // Rows of zeros round the height up to whole vectors, and are never chosen as pivots.
    for (Index i = n_; i % w != 0; ++i)
      for (Index j = 0; j < lu_.down; ++j) lu_(i, j) = V(0);
  }

  void load_pivots(const int* pivots) {
    for (Index i = 0; i < n_; ++i) pivots_[i] = pivots[i] - 1;
  }

  void store(T* lu, int* pivots) const {
    unpack<T>(lu_, n_, n_, lu, n_, false);
    for (Index i = 0; i < n_; ++i) pivots[i] = pivots_[i] + 1;
  }

  // Left-looking: each panel is brought up to date once, and then factorised.
  void factorise() {
    for_panels<T>(n_, [&](Index left, Index width) {
      const Index vectors = vectors_for<T>(width);
      const View<V> x = lu_.from(0, left / w);
      if (left > 0) {
        solve_lower(factors(), true, left, x, vectors);
        for_blocks<kTileRows>(n_ - left, [&](Index i, auto height) INLINE_LAMBDA {
          subtract_rows<height>(x.from(left + i, 0), vectors, factors().from(left + i, 0), x, left);
        });
      }
      factorise_panel(left, width);
    });
  }

  bool is_singular() const {
    bool singular = false;
    for (Index i = 0; i < n_; ++i) singular |= factors()(i, i) == 0;
    return singular;
  }

  void solve(const T* b, Index columns, T* out) {
    for_panels<T>(columns, [&](Index left, Index width) {
      const Index vectors = vectors_for<T>(width);
      pack<T>(b + left, columns, false, n_, width, panel_);
      for (Index i = 0; i < n_; ++i) swap_rows(panel_, i, pivots_[i], vectors);
      solve_lower<const T, V>(factors(), true, n_, panel_, vectors);
      solve_upper<const T, V>(factors(), n_, panel_, vectors);
      unpack<T>(panel_, n_, width, out + left, columns, false);
    });
  }

  // inv(A) = inv(U) inv(L) P. Leaving P to the end keeps the zeros above inv(L)'s diagonal.
  void invert(T* out, bool transpose) {
    const View<T> result = View<T>{out, n_, 1}.transposed(transpose);
    for_panels<T>(n_, [&](Index left, Index width) {
      const Index vectors = vectors_for<T>(width);
      set_to_identity<T>(panel_, n_, left, width);
      solve_lower(factors().from(left, left), true, n_ - left, panel_.from(left, 0), vectors);
      solve_upper<const T, V>(factors(), n_, panel_, vectors);
      unpack<T>(panel_, n_, width, &result(0, left), n_, transpose);
    });
    // A few rows at a time, which stay in cache through all the swaps.
    const Index block = transpose ? n_ : 8;
    for (Index top = 0; top < n_; top += block) {
      const Index bottom = least(top + block, n_);
      for (Index j = n_ - 1; j >= 0; --j) {
        const Index other = pivots_[j];
        for (Index i = top; i < bottom; ++i) exchange(result(i, j), result(i, other));
      }
    }
  }

 private:
  template <class E>
  static INLINE void exchange(E& a, E& b) {
    const E kept = a;
    a = b;
    b = kept;
  }

  static INLINE void swap_rows(View<V> x, Index i, Index other, Index vectors) {
    if (i == other) return;
    for (Index j = 0; j < vectors; ++j) exchange(x(i, j), x(other, j));
  }

  INLINE View<const T> factors() const { return {lu_.scalars().data, lu_.down * w, 1}; }

  // The first row, from `k` on, of the largest magnitude in column k of a transposed panel.
  static INLINE Index find_pivot(View<V> t, Index chunks, Index k) {
    V largest(0), pivot = V(T(k)), row = lane_numbers<T>() + T(k / w * w);
    for (Index q = k / w; q < chunks; ++q, row += T(w)) {
      const V magnitude = xsimd::abs(t(q, k));
      const auto larger = (magnitude > largest) & (row >= V(T(k)));
      largest = xsimd::select(larger, magnitude, largest);
      pivot = xsimd::select(larger, row, pivot);
    }
    return xsimd::reduce_min(xsimd::select(largest == V(xsimd::reduce_max(largest)), pivot, row));
  }

  // Works on a transposed copy, in which a vector holds part of a column.
  void factorise_panel(Index left, Index width) {
    const View<T> corner = lu_.scalars().from(left, left);
    const Runs<T> rows(corner.down, w);
    const Index chunks = vectors_for<T>(n_ - left);
    const View<V> t{panel_.data, kPanel<T>, 1};
    const auto row_of = [&](Index i) {
      return View<T>{reinterpret_cast<T*>(&t(i / w, 0)) + i % w, 0, w};
    };
    for (Index q = 0; q < chunks; ++q) to_lanes(&corner(q * w, 0), rows, width, &t(q, 0));
    for (Index k = 0; k < width; ++k) {
      const Index pivot = find_pivot(t, chunks, k);
      pivots_[left + k] = left + pivot;
      T u[kPanel<T>];
      const View<T> upper = row_of(k), lower = row_of(pivot);
      for (Index j = 0; j < width; ++j) {
        u[j] = lower(0, j);
        exchange(upper(0, j), lower(0, j));
      }
      swap_rows(lu_, left + k, left + pivot, vectors_for<T>(n_));
      if (u[k] == 0) continue;
      V row = lane_numbers<T>() + T(k / w * w);
      for (Index q = k / w; q < chunks; ++q, row += T(w)) {
        V* chunk = &t(q, 0);
        const auto below = row > V(T(k));
        const V factor = xsimd::select(below, quotient(chunk[k], V(u[k])), V(0));
        chunk[k] = xsimd::select(below, factor, chunk[k]);
        for (Index j = k + 1; j < width; ++j) chunk[j] = minus_product(factor, V(u[j]), chunk[j]);
      }
    }
    for (Index q = 0; q < chunks; ++q) from_lanes(&t(q, 0), width, &corner(q * w, 0), rows);
  }

  Index n_;
  Scratch<T> lu_, panel_, pivot_storage_;
  int* pivots_;  // Counted from 0.
};

template <class T>
Index lu(const LuProblem<T>& p, Index begin, Index end) {
  TileLu<T> factors(p.n);
  Index failure = kNoFailure;
  for (Index member = begin; member < end; ++member) {
    const Index offset = member * p.n * p.columns;
    factors.load(p.a + member * p.n * p.n, p.transpose_a);
    p.given_pivots ? factors.load_pivots(p.given_pivots + member * p.n) : factors.factorise();
    if (factors.is_singular()) failure = least(failure, member);
    if (p.pivots) {
      factors.store(p.out + offset, p.pivots + member * p.n);
    } else if (p.b) {
      factors.solve(p.b + offset, p.columns, p.out + offset);
    } else {
      factors.invert(p.out + offset, p.transpose_out);
    }
  }
  return failure;
}

}  // namespace batched_linalg::ISA
