// What many layers require of their shapes and keywords.
#pragma once

#include <initializer_list>

#include "call/operator.h"

namespace extension {

using Names = std::initializer_list<const char*>;

// Each number in each of these keywords, where given.
void require_at_least(const Keywords& keywords, Index lowest, Names names);
void require_finite(const Keywords& keywords, Names names);

// Returns whether the number of axes is known yet.
bool has_axes(const ShapeInference& shapes, int input, int fewest, int most, const char* argument);
inline bool has_axes(const ShapeInference& shapes, int input, int count, const char* argument) {
  return has_axes(shapes, input, count, count, argument);
}
constexpr int kAnyNumber = 1 << 30;

// Refuses a length of 0 on any axis from `first_axis`.
void require_filled(const Shape& shape, int first_axis, const char* argument);

// The same for every input, if there is a result to compute. Under legacy semantics, inference
// takes a length of 0 for an unknown one.
void require_filled_inputs(const Call& call);

// Where both are known.
void require_size(const Shape& shape, Index size, const char* argument);

// A tuple with one number for each of `axes` axes.
std::vector<Index> per_axis(const Keywords& keywords, const char* name, int axes, Index otherwise);

inline bool has_images(ShapeInference& shapes, int input = 0, const char* argument = "data") {
  require_filled(shapes.in(input), 1, argument);
  return has_axes(shapes, input, 4, argument);
}

}  // namespace extension
