// What the public routines hand to the three methods: lanes, tiles and the BLAS.
#pragma once

#include <cstdint>

#include "batched_linalg.h"

namespace batched_linalg {

constexpr Index kNoFailure = PTRDIFF_MAX;

// How many vectors wide the tiles of a product are. AVX-512 has twice the registers.
constexpr Index strip_vectors(Index vector_bytes) { return vector_bytes == 64 ? 4 : 3; }

template <class T>
struct Product {
  Index m, n, k;
  T alpha;
  Strided<const T> a;
  bool transpose_a;
  Strided<const T> b;
  bool transpose_b;
  T beta;
  Strided<T> c;

  // Whether it is A A' or A' A.
  bool is_symmetric() const {
    return a.data == b.data && a.ld == b.ld && a.stride == b.stride && m == n &&
           transpose_a != transpose_b;
  }
};

// trsm if `solve`, otherwise trmm.
template <class T>
struct TriangularProblem {
  bool solve;
  Index m, n;
  T alpha;
  const T* a;
  Triangular how;
  const T* b;
  T* out;
};

// potri if `invert`, otherwise potrf.
template <class T>
struct CholeskyProblem {
  bool invert;
  Index n;
  const T* a;
  bool lower;
  T* out;
};

// Factorises op(A), and then either stores the factors or solves with them.
template <class T>
struct LuProblem {
  Index n;
  const T* a;
  T* out;
  bool transpose_a = false;
  const int* given_pivots = nullptr;  // If set, `a` already holds the factors.
  int* pivots = nullptr;              // If set, `out` gets the factors.
  const T* b = nullptr;               // If null, the identity.
  Index columns = n;
  bool transpose_out = false;  // Only with the identity.
};

// Handles the members [begin, end) on the calling thread, and returns the first that failed or
// kNoFailure. No size is zero.
template <class Problem>
using Kernel = Index (*)(const Problem&, Index begin, Index end);

}  // namespace batched_linalg
