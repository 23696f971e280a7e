// The stock Reshape takes any size, and then drops values or reads past its input.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

constexpr Index kSplitCode = -4;

// The stock inference would divide by such a length.
void check_splits(const Keywords& keywords) {
  std::vector<Index> codes = keywords.integers("shape").value_or(std::vector<Index>());
  if (keywords.flag("reverse")) std::reverse(codes.begin(), codes.end());
  for (size_t i = 0; i + 2 < codes.size(); ++i) {
    if (codes[i] != kSplitCode) continue;
    require(codes[i + 1] != 0 && codes[i + 2] != 0,
            "cannot reshape: a -4 split in shape cannot hold a 0");
    i += 2;
  }
}

bool infer_same_size(ShapeInference& shapes) {
  check_splits(shapes.keywords);
  const bool is_complete = shapes.run_stock();
  const Shape from = shapes.in(0), to = shapes.out(0);
  if (from.is_known() && to.is_known()) {
    require(from.extent(0, from.ndim) == to.extent(0, to.ndim), "cannot reshape an array of shape ",
            from, " into ", to);
  }
  return is_complete;
}

const Family family([]() -> Operators { return {Operator("Reshape").shapes(infer_same_size)}; });

}  // namespace
}  // namespace extension
