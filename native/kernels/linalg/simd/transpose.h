// Moves runs of elements into the lanes of vectors and back: run r becomes lane r.
//
// Memory is touched in 16-byte pieces, so that loads and stores do the part of the transposition
// that crosses pieces, and only the cheap shuffles within a piece are left.
#pragma once

#include <utility>

#include "matrices.h"

namespace batched_linalg::ISA {

template <class T>
constexpr Index kPiece = 16 / sizeof(T);

// Where each lane's run starts. Spare lanes repeat the last run, so a ragged tail needs no code.
template <class T>
struct Runs {
  Index start[kWidth<T>];

  INLINE Runs(Index stride, Index count) {
    UNROLL for (Index r = 0; r < kWidth<T>; ++r) start[r] = least(r, count - 1) * stride;
  }
};

// xsimd has no shuffles between vectors of different widths; the compiler's own vectors do.
template <class T, Index N>
struct Native {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <Index N>
using Lanes = std::make_integer_sequence<Index, N>;

template <Index Offset, class V, Index... I>
INLINE auto slice(V a, V b, std::integer_sequence<Index, I...>) {
  return __builtin_shufflevector(a, b, (Offset + I)...);
}

// Interleaves the low or high halves of each piece of P elements.
template <Index P, bool High, class V, Index... I>
INLINE V zip(V a, V b, std::integer_sequence<Index, I...>) {
  return __builtin_shufflevector(a, b,
                                 (I / P * P + I % P / 2 + High * P / 2 + I % 2 * sizeof...(I))...);
}

template <class T, class V>
INLINE void transpose_pieces(V (&v)[kPiece<T>]) {
  constexpr Index p = kPiece<T>;
  UNROLL for (Index round = 1; round < p; round *= 2) {
    V zipped[p];
    UNROLL for (Index i = 0; i < p / 2; ++i) {
      zipped[2 * i] = zip<p, false>(v[i], v[i + p / 2], Lanes<kWidth<T>>());
      zipped[2 * i + 1] = zip<p, true>(v[i], v[i + p / 2], Lanes<kWidth<T>>());
    }
    UNROLL for (Index i = 0; i < p; ++i) v[i] = zipped[i];
  }
}

template <Index N, class T>
INLINE typename Native<T, N>::Type gather_pieces(const T* from, const Index* start) {
  if constexpr (N == kPiece<T>) {
    typename Native<T, N>::Type piece;
    std::memcpy(&piece, from + *start, sizeof piece);
    return piece;
  } else {
    return slice<0>(gather_pieces<N / 2>(from, start), gather_pieces<N / 2>(from, start + N / 2),
                    Lanes<N>());
  }
}

template <Index N, class T>
INLINE void scatter_pieces(typename Native<T, N>::Type v, T* to, const Index* start) {
  if constexpr (N == kPiece<T>) {
    std::memcpy(to + *start, &v, sizeof v);
  } else {
    scatter_pieces<N / 2>(slice<0>(v, v, Lanes<N / 2>()), to, start);
    scatter_pieces<N / 2>(slice<N / 2>(v, v, Lanes<N / 2>()), to, start + N / 2);
  }
}

// to[e * step][r] = from[runs.start[r] + e], for e < length. The last piece overlaps its
// neighbour, so nothing outside the runs is read.
template <class T, class Size>
inline void to_lanes(const T* from, const Runs<T>& given, Size length, Vec<T>* to, Index step = 1) {
  constexpr Index p = kPiece<T>;
  const Runs<T> runs = given;  // A copy can stay in registers.
  if (length < p) {
    for (Index e = 0; e < length; ++e) {
      T* lanes = reinterpret_cast<T*>(to + e * step);
      UNROLL for (Index r = 0; r < kWidth<T>; ++r) lanes[r] = from[runs.start[r] + e];
    }
    return;
  }
  for (Index next = 0; next < length; next += p) {
    const Index e = least(next, length - p);
    typename Native<T, kWidth<T>>::Type v[p];
    UNROLL for (Index i = 0; i < p; ++i) v[i] = gather_pieces<kWidth<T>>(from + e, runs.start + i);
    transpose_pieces<T>(v);
    UNROLL for (Index i = 0; i < p; ++i) to[(e + i) * step] = __builtin_bit_cast(Vec<T>, v[i]);
  }
}

// The reverse of to_lanes. Spare lanes must hold what the last run's lane does.
template <class T, class Size>
inline void from_lanes(const Vec<T>* from, Size length, T* to, const Runs<T>& given,
                       Index step = 1) {
  constexpr Index p = kPiece<T>;
  const Runs<T> runs = given;
  if (length < p) {
    for (Index e = 0; e < length; ++e) {
      const T* lanes = reinterpret_cast<const T*>(from + e * step);
      UNROLL for (Index r = 0; r < kWidth<T>; ++r) to[runs.start[r] + e] = lanes[r];
    }
    return;
  }
  using V = typename Native<T, kWidth<T>>::Type;
  for (Index next = 0; next < length; next += p) {
    const Index e = least(next, length - p);
    V v[p];
    UNROLL for (Index i = 0; i < p; ++i) v[i] = __builtin_bit_cast(V, from[(e + i) * step]);
    transpose_pieces<T>(v);
    UNROLL for (Index i = 0; i < p; ++i) scatter_pieces<kWidth<T>>(v[i], to + e, runs.start + i);
  }
}

}  // namespace batched_linalg::ISA
