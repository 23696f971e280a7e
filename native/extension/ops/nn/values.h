// Arrays of labels, lengths and boxes, whatever their type.
#pragma once

#include <vector>

#include "call/values.h"

namespace extension {

// An array of the shape of `model`, whose memory belongs to `buffer`.
inline Tensor array_of(std::vector<double> values, const Tensor& model, Type type, Buffer& buffer) {
  const Tensor array{model, buffer.reserve(model.size * element_bytes(type)), type, model.size};
  convert_to(array, {model, values.data(), Type::kFloat64, model.size});
  return array;
}

}  // namespace extension
