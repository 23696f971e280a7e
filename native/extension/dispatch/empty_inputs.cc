// Without NumPy's shape semantics a length of 0 means "unknown". Inference then works it out from
// the other arguments, and the operator reads elements that the array does not have.
#include "dispatch/empty_inputs.h"

#include <algorithm>
#include <sstream>

extern "C" int MXIsNumpyShape(int* semantics);

namespace extension {
namespace empty_inputs {

using Pointers = abi::ArrayPointers;

bool is_empty(const mxnet::NDArray* array) {
  const mxnet::TShape& shape = array->shape();
  return shape.ndim() > 0 && std::count(shape.begin(), shape.end(), 0) > 0;
}

mxnet::ShapeVector legacy_shapes(const Pointers& arrays) {
  mxnet::ShapeVector shapes;
  for (const mxnet::NDArray* array : arrays) {
    mxnet::TShape& shape =
        shapes.emplace_back(array->shape().ndim() > 0 ? array->shape() : mxnet::TShape());
    if (shape.ndim() > 0) std::replace(shape.begin(), shape.end(), 0, -1);
  }
  return shapes;
}

void refuse_guesses(const abi::Attributes& attributes, const Pointers& inputs,
                    const Pointers& outputs) {
  static const abi::AttributeTable<abi::InferShapes> inferences("FInferShape");
  int has_numpy_shapes = 0;
  MXIsNumpyShape(&has_numpy_shapes);
  if (has_numpy_shapes || !inferences.has(attributes.op)) return;
  mxnet::ShapeVector in = legacy_shapes(inputs), out = legacy_shapes(outputs);
  try {
    inferences.get(attributes.op)(attributes, &in, &out);
  } catch (const std::exception&) {
    return;  // The engine has accepted these shapes, so it did not take them as unknown.
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_empty(inputs[i]) || !mxnet::shape_is_known(in[i]) || in[i].Size() == 0) continue;
    std::ostringstream message;
    message << "MXNetError: " << attributes.op->name << ": input " << i << " has the empty shape "
            << inputs[i]->shape() << ", but the other arguments need " << in[i];
    throw dmlc::Error(message.str());
  }
}

}  // namespace empty_inputs

void refuse_guessed_shapes(const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                           const abi::ArrayPointers& outputs) {
  using namespace empty_inputs;
  if (std::any_of(inputs.begin(), inputs.end(), is_empty))
    refuse_guesses(attributes, inputs, outputs);
}

}  // namespace extension
