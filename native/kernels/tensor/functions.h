// The catalogue of elementwise functions. An expression applies one to whole arrays.
#pragma once

#include <string_view>

#include "tensor/elements.h"

namespace kernels {

constexpr int kMostOperands = 4;
// A loop's length is a multiple of this, which no vector exceeds.
constexpr Index kLoopStep = 16;

// The vector for position i of operand k starts at values[k][i & masks[k]]. So a mask is -1 for an
// array, and 0 for kLoopStep copies of a constant.
struct LoopInputs {
  const void* values[kMostOperands];
  Index masks[kMostOperands];
};

// `out` may be an operand.
using Loop = void (*)(Index length, const LoopInputs&, void* out);

struct Function {
  const char* name;
  // The rough time for one value, in additions.
  int cost;
  // Null for a type that the function is not defined on.
  Loop float32, float64, int64;

  Loop loop(Element working) const {
    return working == Element::kFloat32 ? float32 : working == Element::kFloat64 ? float64 : int64;
  }
};

// Throws if there is no such function.
Function function_named(std::string_view name);

// The parts of the catalogue. Each ends with an entry that has no name.
template <Isa>
const Function* arithmetic_functions();
template <Isa>
const Function* transcendental_functions();
template <Isa>
const Function* integer_functions();

}  // namespace kernels
