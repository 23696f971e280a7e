// The product of one pair of matrices at a time. C must be at least one vector wide.
#pragma once

#include "panels.h"

namespace batched_linalg::ISA {

// AVX-512 has twice the registers, and needs the larger tiles to be fed from the caches.
constexpr bool kWide = sizeof(Vec<float>) == 64;
constexpr Index kStripColumns = strip_vectors(sizeof(Vec<float>));
constexpr Index strip_rows(Index columns) {
  return columns == 1 ? 8 : columns == 2 || kWide ? 6 : 4;
}

// The rows of a panel of B that are used at once. More would leave the nearest caches.
constexpr Index kDepth = kWide ? 512 : 49152 / (kStripColumns * sizeof(Vec<float>));

// With AVX-512, fetches the next member at an even pace during the arithmetic of this one.
struct Lookahead {
  std::uintptr_t a, b, c;
  Index step, done;

  template <Index Columns>
  INLINE void advance() {
    // Only a narrow member leaves room for the next in the first-level cache.
    constexpr int locality = Columns <= 2 ? 3 : 2;
    __builtin_prefetch(reinterpret_cast<const void*>(a + done), 0, locality);
    __builtin_prefetch(reinterpret_cast<const void*>(b + done), 0, locality);
    __builtin_prefetch(reinterpret_cast<const void*>(c + done), 0, locality);
    done += step;
  }
};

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
                           T beta, Strip<T, C> c, Lookahead ahead) {
  using V = Vec<T>;
  for_blocks<strip_rows(C)>(m, [&](Index top, auto height) INLINE_LAMBDA {
    constexpr Index R = height;
    V sum[R][C];
    FOR_TILE(i, R, j, C) sum[i][j] = V(0);
    if (depth >= 48) {
      UNROLL for (Index i = 0; i < R; ++i) {
        UNROLL for (Index j = 0; j < (kWide ? C : 1); ++j) __builtin_prefetch(c(top + i, j), 1);
        __builtin_prefetch(c(top + i, C - 1) + kWidth<T> - 1, 1);
      }
    }
    const auto add_row = [&](Index k) INLINE_LAMBDA {
      V row[C];
      UNROLL for (Index j = 0; j < C; ++j) row[j] = V::load_unaligned(b(k, j));
      FOR_TILE(i, R, j, C) sum[i][j] = xsimd::fma(V(a(top + i, k)), row[j], sum[i][j]);
    };
    if constexpr (kWide) {
      for (Index k = 0; k + 1 < depth; k += 2)
        ahead.template advance<C>(), add_row(k), add_row(k + 1);
      if (depth % 2) add_row(depth - 1);
    } else {
      for (Index k = 0; k < depth; ++k) add_row(k);
    }
    if (alpha != 1) FOR_TILE(i, R, j, C) sum[i][j] *= alpha;
    if (beta != 0) {
      FOR_TILE(i, R, j, C)
      sum[i][j] = xsimd::fma(V::load_unaligned(c(top + i, j)), V(beta), sum[i][j]);
    }
    FOR_TILE(i, R, j, C) sum[i][j].store_unaligned(c(top + i, j));
  });
}

// Whether A has so few rows that fetching B takes much of the time, and B's strips are contiguous.
template <class T>
INLINE bool waits_for_b(const Product<T>& p) {
  return p.a.stride == 0 && p.m <= 128 && (p.transpose_b || p.b.stride == p.k * p.b.ld);
}

// Computes C vectors of each row of some members, from column `left` on, with B's next rows from
// row `k` on. They go through `panel`, if there is one.
template <class T, Index C>
__attribute__((noinline)) void multiply_columns(const Product<T> p, Index begin, Index end, Index k,
                                                Index left, Vec<T>* panel) {
  constexpr Index w = kWidth<T>;
  const Index last = least((C - 1) * w, p.n - left - w), depth = least(kDepth, p.k - k);
  const Runs<T> rows_of_b(p.b.ld, w);
  const T beta = k == 0 ? p.beta : 1;
  auto a =
      View<const T>{p.a.data + begin * p.a.stride, p.a.ld, 1}.transposed(p.transpose_a).from(0, k);
  const T* b =
      &View<const T>{p.b.data + begin * p.b.stride, p.b.ld, 1}.transposed(p.transpose_b)(k, left);
  Strip<T, C> c{p.c.data + begin * p.c.stride + left, p.c.ld, last};
  // Each strip fetches its share, a step for two rows of B, unless that would crowd the cache.
  Index bytes = sizeof(T) * least(p.a.stride, least(p.b.stride, p.c.stride));
  if (!kWide || bytes > 131072) bytes = 0;
  const Index turns = (p.m + strip_rows(C) - 1) / strip_rows(C) * p.k * p.n;
  const Index step = least(64, (2 * bytes * (last + w) + turns - 1) / turns),
              done = bytes * left / p.n;
  for (Index member = begin;;) {
    Strip<const T, C> strip{b, p.b.ld, last};
    if (panel) {
      if (p.transpose_b) {
        for (Index j = 0; j < C; ++j)
          to_lanes(b + (j == C - 1 ? last : j * w) * p.b.ld, rows_of_b, depth, panel + j, C);
      } else {
        for (Index i = 0; i < depth; ++i) {
          if (kWide && i + 8 < depth) {
            UNROLL for (Index j = 0; j < C; ++j) __builtin_prefetch(strip(i + 8, j));
          }
          UNROLL for (Index j = 0; j < C; ++j) panel[i * C + j] =
              Vec<T>::load_unaligned(strip(i, j));
        }
      }
      strip = {reinterpret_cast<T*>(panel), C * w, (C - 1) * w};
    }
    const auto next = [&](const auto& batch) INLINE_LAMBDA {
      return reinterpret_cast<std::uintptr_t>(batch.data) + (member + 1) * batch.stride * sizeof(T);
    };
    Lookahead ahead{next(p.a), next(p.b), next(p.c), step, done};
    if (kWide && waits_for_b(p)) {
      // B's next strip follows this one in memory. Each of the three cursors fetches a third.
      const Index length = p.transpose_b ? p.b.ld : p.k, third = C * w * length * sizeof(T) / 3;
      const auto first = reinterpret_cast<std::uintptr_t>(p.b.data) +
                         (member * p.b.stride + (left + C * w) * length) * sizeof(T);
      const Index steps = (p.m + strip_rows(C) - 1) / strip_rows(C) * p.k / 2 + 1;
      ahead = {first, first + third, first + 2 * third, least(64, third / steps + 1),
               third * k / p.k};
    }
    multiply_strip(p.m, depth, p.alpha, a, strip, beta, c, ahead);
    if (++member == end) break;
    a.data += p.a.stride, b += p.b.stride, c.data += p.c.stride;
  }
}

// One contiguous row times B', as dot products: only their partial sums are transposed, not B.
template <class T>
void multiply_row(const Product<T> p, Index member) {
  using V = Vec<T>;
  constexpr Index w = kWidth<T>;
  const T* a = p.a.data + member * p.a.stride;
  T* c = p.c.data + member * p.c.stride;
  // The last vector of a row overlaps its neighbour; these of its lanes are new.
  const auto fresh = lane_numbers<T>() >= V(T(w - p.k % w));
  for (Index next = 0; next < p.n; next += w) {
    const Index left = least(next, p.n - w);
    const T* b = p.b.data + member * p.b.stride + left * p.b.ld;
    V sum[w], partial[w];
    UNROLL for (Index r = 0; r < w; ++r) sum[r] = V(0);
    for (Index k = 0; k + w <= p.k; k += w) {
      const V x = V::load_unaligned(a + k);
      UNROLL for (Index r = 0; r < w; ++r) sum[r] =
          xsimd::fma(x, V::load_unaligned(b + r * p.b.ld + k), sum[r]);
    }
    if (p.k % w != 0) {
      const V x = V::load_unaligned(a + p.k - w);
      UNROLL for (Index r = 0; r < w; ++r) {
        const V last = V::load_unaligned(b + r * p.b.ld + p.k - w);
        sum[r] = xsimd::select(fresh, xsimd::fma(x, last, sum[r]), sum[r]);
      }
    }
    UNROLL for (Index r = 0; r < w; ++r) partial[r] = sum[r];
    V columns[w], total(0);
    to_lanes(reinterpret_cast<const T*>(partial), Runs<T>(w, w), Fixed<w>(), columns);
    UNROLL for (Index r = 0; r < w; ++r) total += columns[r];
    total *= p.alpha;
    if (p.beta != 0) {
      const V old = V::load_unaligned(c + left);
      const auto done = lane_numbers<T>() < V(T(next - left));
      total = xsimd::select(done, old, xsimd::fma(old, V(p.beta), total));
    }
    total.store_unaligned(c + left);
  }
}

template <class T>
Index product(const Product<T>& p, Index begin, Index end) {
  if (p.m == 1 && p.transpose_b && (!p.transpose_a || p.a.ld == 1) && p.k >= 2 * kWidth<T>) {
    for (Index member = begin; member < end; ++member) multiply_row(p, member);
    return kNoFailure;
  }
  // B is used where it lies if its rows are contiguous, and it is small or hardly reused.
  const bool packed = p.transpose_b || (p.k * p.b.ld * sizeof(T) > 16384 && p.m > 8 &&
                                        p.b.ld != kStripColumns * kWidth<T>);
  const Scratch<T> panel(packed ? least(p.k, kDepth) : 0, kStripColumns);
  // A single strip can run through all members; several must finish each while it is in cache.
  const Index step = p.n <= kStripColumns * kWidth<T> && p.k <= kDepth ? end - begin : 1;
  // Either B is read in the order of memory, or a part of A stays in cache for all strips.
  const Index span = waits_for_b(p) ? p.k : kDepth;
  for (Index member = begin; member < end; member += step) {
    for (Index first = 0; first < p.k; first += span) {
      for_blocks<kStripColumns>(vectors_for<T>(p.n), [&](Index left, auto width) INLINE_LAMBDA {
        for (Index k = first; k < least(p.k, first + span); k += kDepth) {
          multiply_columns<T, width>(p, member, member + step, k, left * kWidth<T>,
                                     packed ? panel.data : nullptr);
        }
      });
    }
  }
  return kNoFailure;
}

}  // namespace batched_linalg::ISA
