// trsm, trmm, potrf and potri of one matrix at a time, a panel at a time.
#pragma once

#include "panels.h"

namespace batched_linalg::ISA {

// Reads square matrices along their rows. Walking down the columns of a large matrix wastes most
// of each cache line, so a transpose that is read many times is copied first.
template <class T>
class RowReader {
 public:
  RowReader(Index n, bool transpose, bool reused)
      : n_(n),
        transpose_(transpose),
        copied_(transpose && reused && n > 48),
        copy_(copied_ ? n : 0, padded(vectors_for<T>(n))) {}

  View<const T> operator()(const T* a) const {
    if (!copied_) return View<const T>{a, n_, 1}.transposed(transpose_);
    pack<T>(a, n_, true, n_, n_, copy_);
    return {copy_.scalars().data, copy_.scalars().down, 1};
  }

 private:
  Index n_;
  bool transpose_, copied_;
  Scratch<T> copy_;
};

template <class T>
Index triangular(const TriangularProblem<T>& p, Index begin, Index end) {
  // X op(A) is the transpose of op(A)' X'.
  const bool right = p.how.rightside, transpose = p.how.transpose != right;
  const Index order = right ? p.n : p.m, columns = right ? p.m : p.n;
  const RowReader<T> by_rows(order, transpose, columns > 2 * kPanel<T>);
  const Scratch<T> x(order, kTileColumns);
  for (Index member = begin; member < end; ++member) {
    const View<const T> a = by_rows(p.a + member * order * order);
    for_panels<T>(columns, [&](Index left, Index width) {
      const Index offset = member * p.m * p.n + (right ? left * p.n : left);
      pack<T>(p.b + offset, p.n, right, order, width, x);
      apply_triangle<T>(p.solve, p.alpha, a, p.how.lower != transpose, order, x,
                        vectors_for<T>(width));
      unpack<T>(x, order, width, p.out + offset, p.n, right);
    });
  }
  return kNoFailure;
}

// Finishes a panel of U = L', whose rows above `left` are solved. Lanes below U's diagonal hold
// rubbish, which reaches no other lane. Returns whether all pivots were positive.
template <class T>
bool factorise_corner(const Scratch<T>& x, Index left, Index width) {
  using V = Vec<T>;
  const View<T> u = x.scalars();
  const Index vectors = vectors_for<T>(width);
  bool positive = true;
  for_blocks<kTileRows>(width, [&](Index top, auto height) INLINE_LAMBDA {
    const Index skipped = top / kWidth<T>;
    subtract_rows<height>(x.from(left + top, skipped), vectors - skipped,
                          View<const T>{&u(0, top), 1, u.down}, x.from(0, skipped), left + top);
    for (Index k = top; k < top + height; ++k) {
      const T pivot = u(left + k, k);
      positive &= !(pivot <= 0);
      const V root = square_root(V(pivot));
      for (Index j = skipped; j < vectors; ++j) x(left + k, j) = quotient(x(left + k, j), root);
      for (Index i = k + 1; i < top + height; ++i) {
        const V factor(u(left + k, i));
        for (Index j = skipped; j < vectors; ++j)
          x(left + i, j) = minus_product(factor, x(left + k, j), x(left + i, j));
      }
      u(left + k, k) = root.get(0);
    }
  });
  return positive;
}

template <class T>
Index factorise(const CholeskyProblem<T>& p, Index begin, Index end) {
  const Index n = p.n;
  const Scratch<T> x(n, kTileColumns), lower_copy(p.lower ? 0 : n, padded(vectors_for<T>(n)));
  Index failure = kNoFailure;
  for (Index member = begin; member < end; ++member) {
    const T* a = p.a + member * n * n;
    T* out = p.out + member * n * n;
    const View<T> l = p.lower ? View<T>{out, n, 1} : lower_copy.scalars();
    for_panels<T>(n, [&](Index left, Index width) {
      const Index rows = left + width;
      pack<T>(a + (p.lower ? left * n : left), n, p.lower, rows, width, x);
      solve_lower<const T, Vec<T>>({l.data, l.down, 1}, false, left, x, vectors_for<T>(width));
      if (!factorise_corner(x, left, width)) failure = least(failure, member);
      unpack<T>(x, rows, width, &l(left, 0), l.down, true);
      if (!p.lower) unpack<T>(x, rows, width, out + left, n, false);
      for (Index i = left; i < rows; ++i)
        std::memset(out + i * n + (p.lower ? i + 1 : 0), 0, (p.lower ? n - 1 - i : i) * sizeof(T));
    });
  }
  return failure;
}

// Y' Y, where Y solves Y L = I, as in the lanes.
template <class T>
Index invert(const CholeskyProblem<T>& p, Index begin, Index end) {
  const Index n = p.n;
  const RowReader<T> read_upper(n, p.lower, true);
  const Scratch<T> x(n, kTileColumns), storage(n, padded(vectors_for<T>(n)));
  const View<T> y_transposed = storage.scalars();
  const Index ld = y_transposed.down;
  Index failure = kNoFailure;
  for (Index member = begin; member < end; ++member) {
    const View<const T> u = read_upper(p.a + member * n * n);
    const View<T> out{p.out + member * n * n, n, 1};
    for (Index i = 0; i < n; ++i)
      if (u(i, i) == 0) failure = least(failure, member);
    for_panels<T>(n, [&](Index left, Index width) {
      set_to_identity<T>(x, left + width, left, width);
      solve_upper<const T, Vec<T>>(u, left + width, x, vectors_for<T>(width));
      unpack<T>(x, left + width, width, &y_transposed(0, left), ld, false);
    });
    for_panels<T>(n, [&](Index left, Index width) {
      const T* corner = &y_transposed(left, left);
      pack<T>(corner, ld, true, n - left, width, x);
      multiply_upper<const T, Vec<T>>({corner, ld, 1}, n - left, x, vectors_for<T>(width));
      for (Index i = 1; i < width; ++i)
        for (Index j = 0; j < i; ++j) x.scalars()(j, i) = x.scalars()(i, j);
      unpack<T>(x, n - left, width, &out(left, left), n, false);
      unpack<T>(x, n - left, width, &out(left, left), n, true);
    });
  }
  return failure;
}

template <class T>
Index cholesky(const CholeskyProblem<T>& p, Index begin, Index end) {
  return p.invert ? invert(p, begin, end) : factorise(p, begin, end);
}

}  // namespace batched_linalg::ISA
