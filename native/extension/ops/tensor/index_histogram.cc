// With given edges, the stock histogram reads past them for a value on the last.
#include <algorithm>
#include <cmath>

#include "call/operator.h"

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

bool infer_shapes(ShapeInference& shapes) {
  require(shapes.keywords.integer("bin_cnt").value_or(1) > 0, "bins must be positive");
  for (const double bound : shapes.keywords.reals("range").value_or(std::vector<double>())) {
    require(std::isfinite(bound), "range must be finite");
  }
  return shapes.run_stock();
}

const Family family([]() -> Operators {
  return {Operator("_histogram").replace(count_between_edges).when(has_edges).shapes(infer_shapes)};
});

}  // namespace
}  // namespace extension
