// What the matrix kernels add to the vocabulary of vectors.
#pragma once

#include <new>
#include <type_traits>

#include "problems.h"
#include "simd/vectors.h"

namespace batched_linalg::ISA {

using namespace kernels::ISA;

// A size is an Index or, where the compiler should unroll for it, a Fixed.
template <Index N>
using Fixed = std::integral_constant<Index, N>;

template <class T>
INLINE Index vectors_for(Index elements) {
  return (elements + kWidth<T> - 1) / kWidth<T>;
}

// A row length that keeps a column's elements out of each other's cache sets.
INLINE constexpr Index padded(Index vectors) { return vectors % 16 == 0 ? vectors + 1 : vectors; }

// c - a b, always rounded in the same way: LU counts on that to cancel equal rows exactly.
template <class V>
INLINE V minus_product(V a, V b, V c) {
#ifdef __aarch64__
  return xsimd::fma(-a, b, c);  // xsimd's fnma leaves fusing to the compiler here.
#else
  return xsimd::fnma(a, b, c);
#endif
}

// A matrix with any strides, so that one kernel serves every side, triangle and transposition.
template <class E>
struct View {
  E* data;
  Index down, right;

  INLINE E& operator()(Index i, Index j) const { return data[i * down + j * right]; }
  INLINE View from(Index i, Index j) const { return {data + i * down + j * right, down, right}; }
  INLINE View transposed(bool yes = true) const { return yes ? View{data, right, down} : *this; }
  INLINE View upside_down(Index rows) const { return {data + (rows - 1) * down, -down, right}; }
  // Turns an upper triangle into a lower one, and the reverse.
  INLINE View half_turned(Index n) const { return {&(*this)(n - 1, n - 1), -down, -right}; }
};

// An uninitialised matrix of vectors.
template <class T>
class Scratch : public View<Vec<T>> {
 public:
  Scratch(Index rows, Index row_length) : View<Vec<T>>{nearby_, row_length, 1} {
    if (rows * row_length > kNearby) {
      this->data = static_cast<Vec<T>*>(operator new(rows * row_length * sizeof(Vec<T>), kLine));
    }
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (this->data != nearby_) operator delete(this->data, kLine);
  }

  INLINE View<T> scalars() const {
    return {reinterpret_cast<T*>(this->data), this->down * kWidth<T>, 1};
  }

 private:
  static constexpr std::align_val_t kLine{64};
  // Allocating would cost a single small matrix more than its arithmetic.
  static constexpr Index kNearby = 64;
  Vec<T> nearby_[kNearby];
};

// The size of the next block. The last two share what is left, as a thin tile is slow.
INLINE constexpr Index next_block(Index left, Index most) {
  return left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
}

template <Index Most, class Body>
INLINE void with_fixed(Index size, Index start, Body& body) {
  if constexpr (Most > 1) {
    if (size < Most) return with_fixed<Most - 1>(size, start, body);
  }
  body(start, Fixed<Most>());
}

// Calls body(start, Fixed<size>) for blocks of at most `Most` that cover [0, n).
template <Index Most, class Body>
INLINE void for_blocks(Index n, Body body) {
  for (Index start = 0, size; start < n; start += size) {
    size = next_block(n - start, Most);
    with_fixed<Most>(size, start, body);
  }
}

template <Index Most, Index Start = 0, Index N, class Body>
INLINE void for_blocks(Fixed<N> n, Body body) {
  if constexpr (Start < N) {
    constexpr Index size = next_block(N - Start, Most);
    body(Start, Fixed<size>());
    for_blocks<Most, Start + size>(n, body);
  }
}

}  // namespace batched_linalg::ISA
