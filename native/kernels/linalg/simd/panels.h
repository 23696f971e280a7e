// Copies between a matrix and a panel: a strip, one tile wide, of a matrix of vectors.
#pragma once

#include "blocks.h"
#include "transpose.h"

namespace batched_linalg::ISA {

template <class T>
constexpr Index kPanel = kTileColumns * kWidth<T>;

// Calls body(start, size) for strips of whole vectors, at most a panel wide, that cover [0, n).
template <class T, class Body>
INLINE void for_panels(Index n, Body body) {
  for (Index start = 0, size; start < n; start += size) {
    size = least(n - start, kWidth<T> * next_block(vectors_for<T>(n - start), kTileColumns));
    body(start, size);
  }
}

// Fills X's vectors from `rows` x `columns` elements, or from the transpose of that many.
// X's rows must be contiguous. Spare lanes get zeros, or copies of the last column.
template <class T>
void pack(const T* from, Index ld, bool transpose, Index rows, Index columns, View<Vec<T>> x) {
  constexpr Index w = kWidth<T>;
  if (transpose) {
    for (Index j = 0; j < columns; j += w)
      to_lanes(from + j * ld, Runs<T>(ld, columns - j), rows, &x(0, j / w), x.down);
    return;
  }
  const Index whole = columns / w;
  for (Index i = 0; i < rows; ++i, from += ld) {
    Vec<T>* row = &x(i, 0);
    for (Index j = 0; j < whole; ++j) row[j] = Vec<T>::load_unaligned(from + j * w);
    if (whole * w == columns) continue;
    row[whole] = Vec<T>(0);
    T* elements = reinterpret_cast<T*>(row);
    if (whole > 0) {
      Vec<T>::load_unaligned(from + columns - w).store_unaligned(elements + columns - w);
    } else {
      UNROLL for (Index j = 0; j < w - 1; ++j) if (j < columns) elements[j] = from[j];
    }
  }
}

// The reverse of pack. Spare lanes are ignored.
template <class T>
void unpack(View<Vec<T>> x, Index rows, Index columns, T* to, Index ld, bool transpose) {
  constexpr Index w = kWidth<T>;
  const View<T> elements{reinterpret_cast<T*>(x.data), x.down * w, 1};
  const Index whole = columns / w;
  if (transpose) {
    for (Index j = 0; j < whole; ++j)
      from_lanes(&x(0, j), rows, to + j * w * ld, Runs<T>(ld, w), x.down);
    for (Index j = whole * w; j < columns; ++j)
      for (Index i = 0; i < rows; ++i) to[j * ld + i] = elements(i, j);
    return;
  }
  for (Index i = 0; i < rows; ++i, to += ld) {
    for (Index j = 0; j < whole; ++j) x(i, j).store_unaligned(to + j * w);
    if (whole * w == columns) continue;
    if (whole > 0) {
      Vec<T>::load_unaligned(&elements(i, columns - w)).store_unaligned(to + columns - w);
    } else {
      UNROLL for (Index j = 0; j < w - 1; ++j) if (j < columns) to[j] = elements(i, j);
    }
  }
}

// Sets X to the columns of the identity from `left` on.
template <class T>
void set_to_identity(View<Vec<T>> x, Index rows, Index left, Index columns) {
  for (Index i = 0; i < rows; ++i) {
    UNROLL for (Index j = 0; j < kTileColumns; ++j) x(i, j) = Vec<T>(0);
    if (i >= left && i < left + columns) reinterpret_cast<T*>(&x(i, 0))[i - left] = 1;
  }
}

}  // namespace batched_linalg::ISA
