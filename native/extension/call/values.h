// Arrays of any type as doubles, for operators whose arrays are small or rarely met.
#pragma once

#include <vector>

#include "call/call.h"

namespace extension {

inline std::vector<double> values_of(const Tensor& array) {
  std::vector<double> values(array.size);
  convert_to({array, values.data(), Type::kFloat64, array.size}, array);
  return values;
}

// For a shielded call, whose outputs are written or skipped.
inline void store(const Output& output, std::vector<double>& values) {
  if (output.wanted()) convert_to(output, {output, values.data(), Type::kFloat64, output.size});
}

}  // namespace extension
