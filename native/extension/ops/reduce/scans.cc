// What goes along one axis in order: the places of extremes, and running sums.
#include "ops/reduce/axes.h"

namespace extension {
namespace {

Run place_of(Fold fold, std::optional<Index> fixed_axis = std::nullopt) {
  return [=](Call& call) {
    const Tensor& data = call.in[0];
    const Output& result = call.out[0];
    const auto lines = lines_of(data, fixed_axis ? fixed_axis : call.keywords.integer("axis"));
    require(lines.length > 0, "data has no values along axis: attempt to search an empty sequence");
    require(lines.outer * lines.inner == result.size, "the result does not fit data of shape ",
            data);
    Buffer buffer;
    Index* places = buffer.reserve<Index>(result.size);
    locate(fold, values_of(data, exact_type(data.type)), lines, places);
    if (lines.length > largest_exact_index(result.type)) {
      for (Index i = 0; i < result.size; ++i) require_exact_index(places[i], result.type);
    }
    target(result).store(0, result.size, places);
    return true;
  };
}

constexpr Index kShortLine = 32;

Run running_sums(bool is_backward) {
  return [=](Call& call) {
    const Tensor& terms = call.in[0];
    const Output& sums = call.out[0];
    const auto lines = lines_of(terms, call.keywords.integer("axis"));
    // The stock operator rounds at each step, as NumPy does. That harms only a long sum.
    if (sums.type == Type::kFloat16 && lines.length <= kShortLine && !is_backward &&
        call.keywords.integer("axis").value_or(0) >= 0)
      return false;
    const Element working =
        is_integer(sums.type) ? Element::kInt64 : floating_type(terms.type, terms.type);
    accumulate(values_of(terms, working), lines, is_backward, target(sums));
    return true;
  };
}

bool check_axis(ShapeInference& shapes) {
  const int ndim = shapes.in(0).ndim;
  const auto axis = shapes.keywords.integer("axis");
  if (axis && ndim >= 0) checked_axis(*axis, std::max(ndim, 1));
  return (axis || shapes.in(0).is_known()) && shapes.run_stock();
}

const Family family([]() -> Operators {
  return {
      Operator("argmax").replace(place_of(Fold::kMax)),
      Operator("argmin").replace(place_of(Fold::kMin)),
      Operator("argmax_channel").replace(place_of(Fold::kMax, 1)),
      Operator("_npi_argmax").replace(place_of(Fold::kMax)),
      Operator("_npi_argmin").replace(place_of(Fold::kMin)),
      Operator("_np_cumsum")
          .replace(running_sums(false))
          .shapes(check_axis)
          .types(infer_total)
          .adds(),
      Operator("_backward_np_cumsum").replace(running_sums(true)).adds(),
  };
});

}  // namespace
}  // namespace extension
