// The choice between two values by a condition.
#include <algorithm>
#include <cmath>

#include "ops/elementwise/formula.h"

namespace extension {
namespace {

// mx.nd's condition may have just one value for each row. `other` is an input of the full shape.
Run with_row_conditions(int condition, int other, Run run) {
  return [=](Call& call) {
    if (call.in[condition].ndim == call.in[other].ndim) return run(call);
    Call spread = call;
    std::vector<Index> lengths(call.in[other].ndim, 1);
    lengths.at(0) = call.in[condition].size;
    static_cast<Shape&>(spread.in[condition]) = {lengths.data(), int(lengths.size())};
    return run(spread);
  };
}

// The stock inference broadcasts lengths of 0 and 1 to 1.
bool infer_broadcast(ShapeInference& shapes) {
  int ndim = 0;
  for (int i = 0; i < shapes.inputs(); ++i) {
    if (!shapes.in(i).is_known()) return false;
    ndim = std::max(ndim, shapes.in(i).ndim);
  }
  std::vector<Index> lengths(ndim, 1);
  for (int i = 0; i < shapes.inputs(); ++i) {
    for (int place = 1; place <= ndim; ++place) {
      Index &length = lengths[ndim - place], given = shapes.in(i).from_end(place);
      require(given == 1 || length == 1 || given == length, "condition, x and y have shapes ",
              shapes.in(0), ", ", shapes.in(1), " and ", shapes.in(2),
              ", which could not be broadcast together");
      if (given != 1) length = given;
    }
  }
  shapes.set_out(0, lengths);
  return true;
}

// Integers cannot hold a fraction or NaN, so the result is then float64, as for `x + 0.5`.
bool infer_type_with_number(TypeInference& types) {
  if (!is_integer(types.in(1)) || types.in(0) == Type::kUnknown) return types.run_stock();
  const double value = types.keywords.real("scalar").value_or(0);
  if (std::isfinite(value) && value == std::trunc(value)) return types.run_stock();
  if (types.out(0) == Type::kUnknown) types.set_out(0, Type::kFloat64);
  return true;
}

const Family family([]() -> Operators {
  const Run choose = forward({"where", {0, 1, 2}});
  const Formula if_true("where", {1, 0, kZero}), if_false("where", {1, kZero, 0});
  const Argument value("scalar", 0);
  return {
      elementwise("where", with_row_conditions(0, 1, choose)),
      elementwise("_backward_where", with_row_conditions(1, 0, backward({if_true, if_false}))),
      elementwise("_npi_where", choose).shapes(infer_broadcast),
      elementwise("_backward_np_where", backward({if_true, if_false})),
      elementwise("_npi_where_lscalar", {"where", {0, value, 1}}).types(infer_type_with_number),
      elementwise("_backward_np_where_lscalar", backward({if_false})),
      elementwise("_npi_where_rscalar", {"where", {0, 1, value}}).types(infer_type_with_number),
      elementwise("_backward_np_where_rscalar", backward({if_true})),
      elementwise("_npi_where_scalar2", {"where", {0, {"x", 0}, {"y", 0}}}),
  };
});

}  // namespace
}  // namespace extension
