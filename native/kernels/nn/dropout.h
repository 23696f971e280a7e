#pragma once

#include <random>

#include "runtime/dispatch.h"
#include "runtime/index.h"

namespace kernels {

// Generator i draws the values [i * share, (i + 1) * share) of a mask, exactly as
// std::uniform_real_distribution would. A draw of at most `highest` gives 1 / `keep`, and others 0.
struct MaskProblem {
  std::mt19937* generators;
  Index size, share;
  float keep, highest;
  // Whether the distribution is of doubles, which take two words each.
  bool draws_doubles;
};

// `out` may be an input.
template <Isa, class T>
struct Dropout {
  // Unless `in` is null, also out = in * mask. `mask` may then be null.
  static void draw(const MaskProblem&, T* mask, const T* in, T* out);
  static void multiply(Index size, const T* mask, const T* in, T* out);
};

}  // namespace kernels
