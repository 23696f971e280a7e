#include "ops/nn/requirements.h"

#include <cmath>

namespace extension {

void require_at_least(const Keywords& keywords, Index lowest, Names names) {
  for (const char* name : names) {
    for (const Index value : keywords.integers(name).value_or(std::vector<Index>())) {
      require(value >= lowest, name, " must be at least ", lowest, ", not ", value);
    }
  }
}

void require_finite(const Keywords& keywords, Names names) {
  for (const char* name : names) {
    require(std::isfinite(keywords.real(name).value_or(0)), name, " must be finite");
  }
}

bool has_axes(const ShapeInference& shapes, int input, int fewest, int most, const char* argument) {
  const int ndim = shapes.in(input).ndim;
  if (ndim < 0) return false;
  require(ndim >= fewest, argument, " needs ", fewest == most ? "" : "at least ", fewest,
          " axes, but has ", ndim);
  require(ndim <= most, argument, " needs ", fewest == most ? "" : "at most ", most,
          " axes, but has ", ndim);
  return true;
}

void require_filled(const Shape& shape, int first_axis, const char* argument) {
  // Gluon asks about a layer's weights with 0 for the channels that it does not know yet.
  if (!shape.is_known()) return;
  for (int axis = first_axis; axis < shape.ndim; ++axis) {
    require(shape.shape[axis] != 0, argument, " of shape ", shape, " is empty on axis ", axis);
  }
}

void require_filled_inputs(const Call& call) {
  for (size_t i = 0; i < call.in.size() && call.out[0].size > 0; ++i) {
    require(call.in[i].size > 0, "input ", i, " of shape ", call.in[i], " is empty");
  }
}

void require_size(const Shape& shape, Index size, const char* argument) {
  if (!shape.is_known() || size < 0) return;
  require(shape.extent(0, shape.ndim) == size, argument, " has shape ", shape, ", but needs ", size,
          " values");
}

std::vector<Index> per_axis(const Keywords& keywords, const char* name, int axes, Index otherwise) {
  std::vector<Index> values = keywords.integers(name).value_or(std::vector<Index>());
  values.resize(axes, otherwise);
  return values;
}

}  // namespace extension
