// The stock Reshape takes any size, and then drops values or reads past its input.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

// The stock inference would divide by such a length.
void check_splits(const Keywords& keywords, const char* name, Index split_code) {
  std::vector<Index> codes = keywords.integers(name).value_or(std::vector<Index>());
  if (keywords.flag("reverse")) std::reverse(codes.begin(), codes.end());
  for (size_t i = 0; i + 2 < codes.size(); ++i) {
    if (codes[i] != split_code) continue;
    require(codes[i + 1] != 0 && codes[i + 2] != 0, "cannot reshape: a ", split_code, " split in ",
            name, " cannot hold a 0");
    i += 2;
  }
}

bool infer_same_size(ShapeInference& shapes) {
  check_splits(shapes.keywords, "shape", -4);
  const bool is_complete = shapes.run_stock();
  const Shape from = shapes.in(0), to = shapes.out(0);
  if (from.is_known() && to.is_known()) {
    require(from.extent(0, from.ndim) == to.extent(0, to.ndim), "cannot reshape an array of shape ",
            from, " into ", to);
  }
  return is_complete;
}

bool infer_extended(ShapeInference& shapes) {
  const std::vector<Index> codes =
      shapes.keywords.integers("newshape").value_or(std::vector<Index>());
  if (std::count(codes.begin(), codes.end(), -1) > 0) check_splits(shapes.keywords, "newshape", -6);
  return shapes.run_stock();
}

const Family family([]() -> Operators {
  return {Operator("Reshape").shapes(infer_same_size),
          Operator("_npx_reshape").shapes(infer_extended)};
});

}  // namespace
}  // namespace extension
