// Small steps on packed batches, from which the gradients are composed.
#pragma once

#include <algorithm>

#include "linalg/batched_linalg.h"

namespace extension {

using kernels::Index;

// A packed batch as a factor of a product.
template <class T>
struct Factor {
  const T* data;
  Index rows;
  Index columns;
  bool transpose = false;

  Factor transposed(bool condition = true) const {
    return {data, rows, columns, transpose != condition};
  }
  Index height() const { return transpose ? columns : rows; }
  Index width() const { return transpose ? rows : columns; }
};

// out = alpha a b + beta out
template <class T>
void multiply(Index count, T alpha, Factor<T> a, Factor<T> b, T beta, T* out) {
  const Index m = a.height(), n = b.width();
  batched_linalg::gemm<T>(count, m, n, a.width(), alpha, {a.data, a.columns, a.rows * a.columns},
                          a.transpose, {b.data, b.columns, b.rows * b.columns}, b.transpose, beta,
                          {out, n, m * n});
}

// `out` may be `values`.
template <class T>
void scale(Index size, T factor, const T* values, T* out) {
  for (Index i = 0; i < size; ++i) out[i] = factor * values[i];
}

// Zeroes the other triangle.
template <class T>
void keep_triangle(Index count, Index n, bool lower, T* matrices) {
  for (T* matrix = matrices; matrix != matrices + count * n * n; matrix += n * n) {
    for (Index i = 0; i < n; ++i) {
      T* row = matrix + i * n;
      lower ? std::fill(row + i + 1, row + n, T(0)) : std::fill(row, row + i, T(0));
    }
  }
}

// Overwrites the other triangle.
template <class T>
void mirror_triangle(Index count, Index n, bool lower, T* matrices) {
  const Index down = lower ? n : 1, across = lower ? 1 : n;
  for (T* matrix = matrices; matrix != matrices + count * n * n; matrix += n * n) {
    for (Index i = 1; i < n; ++i) {
      for (Index j = 0; j < i; ++j) matrix[j * down + i * across] = matrix[i * down + j * across];
    }
  }
}

// out = a + a'
template <class T>
void add_transpose(Index count, Index n, const T* a, T* out) {
  for (Index member = 0; member < count; ++member, a += n * n, out += n * n) {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) out[i * n + j] = a[i * n + j] + a[j * n + i];
    }
  }
}

}  // namespace extension
