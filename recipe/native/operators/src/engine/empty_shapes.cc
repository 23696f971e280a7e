#include "engine/empty_shapes.h"

#include <mxnet/base.h>

#include <functional>

#include "engine/attributes.h"

namespace mxnet_linalg {
namespace {

using Shapes = mxnet::ShapeVector;

// GCC 4.8's std::function passes a pointer as today's passes a reference.
#if ENGINE_GCC_MAJOR < 5
using ShapesArgument = Shapes&;
Shapes& shapes_of(ShapesArgument argument) { return argument; }
#else
using ShapesArgument = Shapes*;
Shapes& shapes_of(ShapesArgument argument) { return *argument; }
#endif
using InferShape = std::function<bool(const nnvm::NodeAttrs&, ShapesArgument, ShapesArgument)>;

}  // namespace

void accept_empty_matrices() {
  for (const char* name : {"_linalg_extractdiag", "_linalg_extracttrian"}) {
    auto* infer =
        reinterpret_cast<InferShape*>(find_attribute<mxnet::FInferShape>(name, "FInferShape"));
    *infer = [stock = *infer](const nnvm::NodeAttrs& attributes, ShapesArgument inputs,
                              ShapesArgument outputs) {
      const mxnet::TShape& input = shapes_of(inputs)[0];
      const int ndim = input.ndim();
      if (ndim < 2 || input[ndim - 1] != 0 || input[ndim - 2] != 0) {
        return stock(attributes, inputs, outputs);
      }
      shapes_of(outputs)[0] = mxnet::TShape(input.begin(), input.end() - 1);
      return true;
    };
  }
}

}  // namespace mxnet_linalg
