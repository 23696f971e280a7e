// The method for small matrices: each lane of a vector holds a different member of the batch.
#include "instruction_sets.h"
#include "lane_factors.h"
#include "transpose.h"

namespace batched_linalg::ISA {
namespace {

// One argument of a problem, and scratch for as many of its members as a vector has lanes.
template <class T, class Size>
class Operand {
 public:
  Operand(Size rows, Size columns, Index ld, Index stride)
      : rows_(rows),
        columns_(columns),
        ld_(ld),
        stride_(stride),
        runs_(stride, kWidth<T>),
        scratch_(rows, padded(columns)) {}
  Operand(Size rows, Size columns) : Operand(rows, columns, columns, rows * columns) {}

  INLINE View<Vec<T>> view() const { return {scratch_.data, padded(columns_), 1}; }

  // Selects the members from `first` on.
  INLINE void seek(Index first, Index end) {
    offset_ = first * stride_;
    if (end - first < kWidth<T>) runs_ = Runs<T>(stride_, end - first);
  }

  INLINE void load(const T* batch) const {
    for_each_run(batch, [&](Index source, auto length, Vec<T>* lanes)
                            INLINE_LAMBDA { to_lanes(batch + source, runs_, length, lanes); });
  }

  // May load the other triangle too.
  INLINE void load_triangle(const T* batch, bool lower) const {
    if (rows_ < 16) return load(batch);
    for (Index i = 0; i < rows_; ++i) {
      const Index pieces = (lower ? i : rows_ - 1 - i) / kPiece<T> + 1;
      const Index length = least(columns_, pieces * kPiece<T>),
                  left = lower ? 0 : columns_ - length;
      prefetch_next(batch, i * columns_, columns_);
      to_lanes(batch + offset_ + i * ld_ + left, runs_, length, &view()(i, left));
    }
  }

  INLINE void store(T* batch) const {
    for_each_run(batch, [&](Index target, auto length, Vec<T>* lanes)
                            INLINE_LAMBDA { from_lanes(lanes, length, batch + target, runs_); });
  }

 private:
  // Calls move(offset in the batch, length, scratch) for contiguous runs that cover a member.
  template <class Move>
  INLINE void for_each_run(const T* batch, Move move) const {
    if constexpr (std::is_same_v<Size, Index>) {
      const bool whole = ld_ == columns_ && padded(columns_) == columns_;
      const Index elements = rows_ * columns_;
      for (Index done = 0, length, i = 0; done < elements; done += length, ++i) {
        length = !whole ? columns_ : elements - done < 64 ? elements - done : 32;
        prefetch_next(batch, done, length);
        move(offset_ + (whole ? done : i * ld_), length,
             whole ? scratch_.data + done : &view()(i, 0));
      }
    } else if (ld_ == columns_) {
      move(offset_, Fixed<Size::value * Size::value>(), scratch_.data);
    } else {
      for (Index i = 0; i < rows_; ++i) move(offset_ + i * ld_, columns_, &view()(i, 0));
    }
  }

  // Fetches the next members, in order and at the pace at which these are moved: the processor's
  // own prefetcher cannot follow one short stream for each lane.
  INLINE void prefetch_next(const T* batch, Index done, Index length) const {
    if (rows_ * columns_ * sizeof(T) > 2560) return;
    const auto start =
        reinterpret_cast<std::uintptr_t>(batch + offset_) + (stride_ + done) * sizeof(Vec<T>);
    for (size_t byte = 0; byte < length * sizeof(Vec<T>); byte += 64)
      __builtin_prefetch(reinterpret_cast<const void*>(start + byte), 0, 2);
  }

  Size rows_, columns_;
  Index ld_, stride_, offset_ = 0;
  Runs<T> runs_;
  Scratch<T> scratch_;
};

// Spare lanes repeat the last member, so the first failed lane is always a real member.
template <class T>
INLINE void note_failure(Mask<T> failed, Index first, Index& failure) {
  if (xsimd::any(failed)) failure = least(failure, first + __builtin_ctzll(failed.mask()));
}

template <class T, class Size>
Index multiply(const Product<T>& p, Size m, Size n, Size k, Index begin, Index end) {
  Operand<T, Size> a(p.transpose_a ? k : m, p.transpose_a ? m : k, p.a.ld, p.a.stride);
  Operand<T, Size> b(p.transpose_b ? n : k, p.transpose_b ? k : n, p.b.ld, p.b.stride);
  Operand<T, Size> c(m, n, p.c.ld, p.c.stride);
  const bool same = p.is_symmetric();
  const auto left = a.view().transposed(p.transpose_a);
  const auto right = (same ? a : b).view().transposed(p.transpose_b);
  const T alpha = p.alpha, beta = p.beta;
  for (Index first = begin; first < end; first += kWidth<T>) {
    a.seek(first, end), b.seek(first, end), c.seek(first, end);
    if (first == begin || p.a.stride != 0) a.load(p.a.data);
    if (!same && (first == begin || p.b.stride != 0)) b.load(p.b.data);
    if (beta != 0) c.load(p.c.data);
    for_blocks<kTileRows>(m, [&](Index top, auto height) INLINE_LAMBDA {
      for_blocks<kTileColumns>(n, [&](Index column, auto width) INLINE_LAMBDA {
        constexpr Index R = decltype(height)::value, C = width;
        const auto tile = c.view().from(top, column);
        Vec<T> sum[R][C];
        FOR_TILE(i, R, j, C) sum[i][j] = Vec<T>(0);
        accumulate<false>(sum, left.from(top, 0), right.from(0, column), k);
        if (beta == 0) {
          FOR_TILE(i, R, j, C) tile(i, j) = sum[i][j] * alpha;
        } else {
          FOR_TILE(i, R, j, C) tile(i, j) = xsimd::fma(tile(i, j), Vec<T>(beta), sum[i][j] * alpha);
        }
      });
    });
    c.store(p.c.data);
  }
  return kNoFailure;
}

template <class T, class Size>
Index apply(const TriangularProblem<T>& p, Size m, Size n, Index begin, Index end) {
  // X op(A) is the transpose of op(A)' X'.
  const Size order = p.how.rightside ? n : m, columns = p.how.rightside ? m : n;
  const bool transpose = p.how.transpose != p.how.rightside;
  Operand<T, Size> a(order, order), x(m, n);
  for (Index first = begin; first < end; first += kWidth<T>) {
    a.seek(first, end), x.seek(first, end);
    a.load_triangle(p.a, p.how.lower);
    x.load(p.b);
    apply_triangle(p.solve, p.alpha, a.view().transposed(transpose), p.how.lower != transpose,
                   order, x.view().transposed(p.how.rightside), columns);
    x.store(p.out);
  }
  return kNoFailure;
}

template <class T, class Size>
Index factorise(const CholeskyProblem<T>& p, Size n, Index begin, Index end) {
  Operand<T, Size> a(n, n);
  const auto l = a.view().transposed(!p.lower);
  Index failure = kNoFailure;
  for (Index first = begin; first < end; first += kWidth<T>) {
    a.seek(first, end);
    a.load_triangle(p.a, p.lower);
    note_failure<T>(factorise_cholesky(l, n), first, failure);
    for (Index j = 1; j < n; ++j)
      for (Index i = 0; i < j; ++i) l(i, j) = Vec<T>(0);
    a.store(p.out);
  }
  return failure;
}

template <class T>
Index invert(const CholeskyProblem<T>& p, Index n, Index begin, Index end) {
  Operand<T, Index> a(n, n), out(n, n);
  const auto l = a.view().transposed(!p.lower), x = out.view();
  Index failure = kNoFailure;
  for (Index first = begin; first < end; first += kWidth<T>) {
    a.seek(first, end), out.seek(first, end);
    a.load_triangle(p.a, p.lower);
    note_failure<T>(has_zero_on_diagonal(l, n), first, failure);
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j < n; ++j) x(i, j) = Vec<T>(T(i == j));
    // Y' Y, where Y solves Y L = I: solving L Y = I instead would leave a larger residual.
    // Working in strips skips the zeros of both steps.
    constexpr Index strip = 2 * kTileColumns;
    for (Index j = 0; j < n; j += strip) {
      const Index width = least(strip, n - j);
      solve_upper(l.transposed(), j + width, x.transposed().from(0, j), width);
    }
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j <= i; ++j) l(i, j) = x(i, j);
    for (Index j = 0; j < n; j += strip)
      multiply_upper(l.from(j, j).transposed(), n - j, x.from(j, j), least(strip, n - j));
    for (Index i = 1; i < n; ++i)
      for (Index j = 0; j < i; ++j) x(j, i) = x(i, j);
    out.store(p.out);
  }
  return failure;
}

// Sets X to the identity with its rows swapped as the pivots say.
template <class T, class Size>
INLINE void set_to_permutation(View<Vec<T>> x, Size n, const Vec<T>* pivots) {
  for (Index i = 0; i < n; ++i) x(i, 0) = Vec<T>(i);
  for (Index k = 0; k < n - 1; ++k) swap_rows(x, n, Fixed<1>(), k, pivots[k]);
  for (Index i = 0; i < n; ++i) {
    Vec<T> distance = x(i, 0);
    for (Index j = 0; j < n; ++j, distance -= 1)
      x(i, j) = xsimd::select(distance == Vec<T>(0), Vec<T>(1), Vec<T>(0));
  }
}

template <class T, class Size>
Index eliminate(const LuProblem<T>& p, Size n, Size columns, Index begin, Index end) {
  Operand<T, Size> a(n, n), out(n, columns);
  const Scratch<T> pivots(n, 1);
  const View<T> pivot = pivots.scalars();
  const auto lu = a.view().transposed(p.transpose_a), x = out.view().transposed(p.transpose_out);
  Index failure = kNoFailure;
  for (Index first = begin; first < end; first += kWidth<T>) {
    a.seek(first, end), out.seek(first, end);
    a.load(p.a);
    if (p.given_pivots) {
      for (Index lane = 0; lane < kWidth<T>; ++lane)
        for (Index i = 0; i < n; ++i)
          pivot(i, lane) = p.given_pivots[least(first + lane, end - 1) * n + i] - 1;
    } else {
      factorise_lu(lu, n, pivots.data);
    }
    note_failure<T>(has_zero_on_diagonal(lu, n), first, failure);
    if (p.pivots) {
      a.store(p.out);
      for (Index lane = 0; lane < least(kWidth<T>, end - first); ++lane)
        for (Index i = 0; i < n; ++i) p.pivots[(first + lane) * n + i] = int(pivot(i, lane)) + 1;
      continue;
    }
    if (p.b) {
      out.load(p.b);
      for (Index k = 0; k < n - 1; ++k) swap_rows(x, n, columns, k, pivots.data[k]);
    } else {
      set_to_permutation(x, n, pivots.data);
    }
    solve_lower(lu, true, n, x, columns);
    solve_upper(lu, n, x, columns);
    out.store(p.out);
  }
  return failure;
}

// Loops and calls would cost tiny square matrices more than their arithmetic does.
template <class Tiny, class General>
INLINE Index by_size([[maybe_unused]] bool square, [[maybe_unused]] Index n,
                     [[maybe_unused]] Tiny tiny, General general) {
  // Processors without AVX2 are too rare to be worth the time that these take to compile.
  if constexpr (!std::is_same_v<xsimd::ARCH, xsimd::sse2>) {
    if (square && n == 2) return tiny(Fixed<2>());
    if (square && n == 3) return tiny(Fixed<3>());
    if (square && n == 4) return tiny(Fixed<4>());
  }
  return general();
}
#define TINY [&](auto n) __attribute__((flatten, noinline))

template <class T>
Index product(const Product<T>& p, Index begin, Index end) {
  return by_size(
      p.m == p.n && p.k == p.n, p.n, TINY { return multiply(p, n, n, n, begin, end); },
      [&] { return multiply(p, p.m, p.n, p.k, begin, end); });
}

template <class T>
Index triangular(const TriangularProblem<T>& p, Index begin, Index end) {
  return by_size(
      p.m == p.n, p.n, TINY { return apply(p, n, n, begin, end); },
      [&] { return apply(p, p.m, p.n, begin, end); });
}

template <class T>
Index cholesky(const CholeskyProblem<T>& p, Index begin, Index end) {
  if (p.invert) return invert(p, p.n, begin, end);
  return by_size(
      true, p.n, TINY { return factorise(p, n, begin, end); },
      [&] { return factorise(p, p.n, begin, end); });
}

template <class T>
Index lu(const LuProblem<T>& p, Index begin, Index end) {
  return by_size(
      p.columns == p.n, p.n, TINY { return eliminate(p, n, n, begin, end); },
      [&] { return eliminate(p, p.n, p.columns, begin, end); });
}

}  // namespace

extern constexpr Kernels kLaneKernels{product<float>,   triangular<float>, cholesky<float>,
                                      lu<float>,        product<double>,   triangular<double>,
                                      cholesky<double>, lu<double>};

}  // namespace batched_linalg::ISA
