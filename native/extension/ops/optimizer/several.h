#pragma once

#include "call/operator.h"

namespace extension {

// The stock inferences let some arrays of the wrong size through. Each weight leads `each` inputs,
// and any that are left over hold rates.
inline auto sizes_agree(size_t each) {
  return [each](const Call& call) {
    for (size_t i = 0; i < call.in.size(); ++i) {
      const Tensor& input = call.in[i];
      if (i / each >= call.out.size()) {
        require(input.size > 0, "input ", i, " must not be empty");
        continue;
      }
      const Output& result = call.out[i / each];
      require(input.size == result.size, "input ", i, " has shape ", input,
              ", but its weight's is ", result);
    }
  };
}

// An update of several weights, each of which leads `each` inputs. The stock inferences do not
// describe the results, so that a call without `out` fails.
inline Operator update_of_several(const char* name, int each) {
  const auto shapes = [each](ShapeInference& inference) {
    require(inference.outputs() > 0, "there must be a weight to update");
    for (int i = 0; i < inference.outputs(); ++i) {
      if (inference.out(i).is_known() || inference.in(i * each).ndim < 0) continue;
      inference.set_out(i, inference.in(i * each).lengths());
    }
    return inference.run_stock();
  };
  const auto types = [each](TypeInference& inference) {
    for (int i = 0; i < inference.outputs(); ++i) {
      if (inference.out(i) == Type::kUnknown) inference.set_out(i, inference.in(i * each));
    }
    return inference.run_stock();
  };
  return Operator(name).shapes(shapes).types(types).check(sizes_agree(each)).in_place();
}

}  // namespace extension
