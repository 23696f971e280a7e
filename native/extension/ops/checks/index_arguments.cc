// Guards for the stock operators that compute or consume indices.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

// The first length may be left open, as -1.
std::vector<Index> checked_lengths(const Keywords& keywords) {
  const std::vector<Index> lengths = keywords.integers("shape").value_or(std::vector<Index>());
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    require(lengths[axis] > 0 || (axis == 0 && lengths[axis] == -1),
            "shape must hold positive lengths, not ", lengths[axis]);
  }
  return lengths;
}

constexpr Index kOpenLength = Index(1) << 31;

void check_coordinates(const Call& call) {
  const std::vector<Index> lengths = checked_lengths(call.keywords);
  const Index count = call.in[0].columns();
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    const Index length = lengths[axis] < 0 ? kOpenLength : lengths[axis];
    require_within(call.in[0].part(axis * count, count), 0, length - 1, "data");
  }
}

void check_flat_indices(const Call& call) {
  double size = 1;
  for (const Index length : checked_lengths(call.keywords))
    size *= length < 0 ? kOpenLength : length;
  require_within(call.in[0], 0, size - 1, "data");
}

// The stock function sees only the first axis of the indices.
bool infer_coordinates(ShapeInference& shapes) {
  if (shapes.in(0).ndim < 2) return shapes.run_stock();
  std::vector<Index> lengths = shapes.in(0).lengths();
  lengths.insert(lengths.begin(), checked_lengths(shapes.keywords).size());
  shapes.set_out(0, lengths);
  return shapes.out(0).is_known();
}

bool infer_batch_take(ShapeInference& shapes) {
  require(shapes.in(0).columns() != 0, "cannot take indices from an empty axis");
  return shapes.run_stock();
}

void check_mask(const Call& call) { require(call.in[1].size > 0, "the mask must not be empty"); }

void check_masked_values(const Call& call) {
  if (call.in[2].size > 0 || call.in[0].size == 0) return;
  const Tensor& mask = call.in[1];
  require(std::all_of(mask.as<char>(), mask.as<char>() + mask.bytes(), std::logical_not()),
          "cannot assign an empty array to the places that the mask selects");
}

bool infer_range_like(ShapeInference& shapes) {
  require(shapes.keywords.integer("repeat").value_or(1) > 0, "repeat must be positive");
  return shapes.run_stock();
}

const Family family([]() -> Operators {
  return {
      Operator("_ravel_multi_index").check(check_coordinates),
      Operator("_unravel_index").check(check_flat_indices).shapes(infer_coordinates),
      Operator("batch_take").shapes(infer_batch_take),
      Operator("_contrib_boolean_mask").check(check_mask),
      Operator("_npi_boolean_mask_assign_tensor").check(check_masked_values),
      Operator("_contrib_arange_like").shapes(infer_range_like),
  };
});

}  // namespace
}  // namespace extension
