// With given edges, the stock histogram reads past them for a value on the last. For integers, it
// cuts the edges that it makes to integers too.
#include <algorithm>
#include <cmath>

#include "call/operator.h"
#include "call/values.h"

namespace extension {
namespace {

bool has_edges(const Call& call) { return call.in.size() == 2; }

bool count_between_edges(Call& call) {
  const Tensor &data = call.in[0], &edges = call.in[1];
  const Output& counts = call.out[0];
  if (counts.type != Type::kInt64 || edges.type != data.type || !counts.wanted()) return false;
  fill_with_zeros(counts);
  with_elements(data.type, data.data, [&](auto* values) {
    const auto first = static_cast<decltype(values)>(edges.data), last = first + edges.size - 1;
    require(std::is_sorted(first, last + 1), "bins must increase");
    for (Index i = 0; i < data.size; ++i) {
      if (!(values[i] >= *first && values[i] <= *last)) continue;
      ++counts.as<Index>()[std::upper_bound(first + 1, last, values[i]) - (first + 1)];
    }
  });
  if (call.out[1].wanted()) copy_to(call.out[1], edges);
  return true;
}

bool count_integers(Call& given) {
  std::vector<double> values = values_of(given.in[0]);
  Call call = given;
  call.in[0] = {given.in[0], values.data(), Type::kFloat64, given.in[0].size};
  call.engine->run_stock(call);
  return true;
}

bool count(Call& call) {
  return has_edges(call) ? count_between_edges(call)
                         : !is_floating(call.in[0].type) && count_integers(call);
}

bool infer_types(TypeInference& types) {
  if (types.inputs() == 2 || types.in(0) == Type::kUnknown || is_floating(types.in(0))) {
    return types.run_stock();
  }
  types.set_out(0, Type::kInt64), types.set_out(1, Type::kFloat64);
  return true;
}

bool infer_shapes(ShapeInference& shapes) {
  require(shapes.keywords.integer("bin_cnt").value_or(1) > 0, "bins must be positive");
  for (const double bound : shapes.keywords.reals("range").value_or(std::vector<double>())) {
    require(std::isfinite(bound), "range must be finite");
  }
  return shapes.run_stock();
}

const Family family([]() -> Operators {
  return {Operator("_histogram").wrap(count).shapes(infer_shapes).types(infer_types)};
});

}  // namespace
}  // namespace extension
