// Norms keep their stock arithmetic, but for the cases that it refuses or gets wrong.
#include <algorithm>
#include <cmath>
#include <limits>

#include "call/values.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// The one result of empty input that is not zero: a norm of negative order.
template <class T>
bool empty_norm(Call& call) {
  if (call.in[0].size > 0 || call.keywords.real("ord").value_or(2) >= 0) return false;
  const Output& norms = call.out[0];
  std::fill_n(static_cast<T*>(norms.data), norms.size, std::numeric_limits<T>::infinity());
  return true;
}

// The front end's "flag" keyword.
enum Flag { kFlattened = -2, kFrobenius = 1, kNuclear = 2 };

struct MatrixAxes {
  int rows, columns;
  // The stock decomposition takes only wide matrices, and a transpose has the same norm.
  bool is_transposed;

  KeywordList keywords() const { return {{"axis", tuple_text({rows, columns})}}; }
};

// Nothing, unless the norm comes from singular values.
std::optional<MatrixAxes> decomposed_axes(const Keywords& keywords, const Shape& input) {
  const Index flag = keywords.integer("flag").value_or(-1);
  const auto axes = keywords.integers("axis").value_or(std::vector<Index>{-2, -1});
  if (flag == kFlattened || flag == kFrobenius || std::abs(keywords.real("ord").value_or(2)) != 2 ||
      axes.size() != 2 || input.ndim < 2) {
    return std::nullopt;
  }
  const int first = checked_axis(axes[0], input.ndim), second = checked_axis(axes[1], input.ndim);
  require(first != second, "axis names the same axis twice");
  if (input.shape[first] > input.shape[second]) return MatrixAxes{second, first, true};
  return MatrixAxes{first, second, false};
}

bool infer_norm(ShapeInference& shapes) {
  const auto axes = decomposed_axes(shapes.keywords, shapes.in(0));
  return shapes.run_stock(axes && axes->is_transposed ? axes->keywords() : KeywordList());
}

bool tall_norm(Call& call) {
  const auto axes = decomposed_axes(call.keywords, call.in[0]);
  if (!axes || !axes->is_transposed || call.in[0].size == 0) return false;
  call.engine->run_stock_without_onednn(call, axes->keywords());
  return true;
}

// The inputs of _backward_npi_norm.
enum { kHead = 0, kData = 4, kNorm, kLeft, kRight = 8 };

// The sum of u v' over the singular values that count.
bool singular_gradient(Call& call) {
  const Tensor& data = call.in[kData];
  const auto axes = decomposed_axes(call.keywords, data);
  if (!axes || data.size == 0) return false;
  const Index m = data.shape[axes->rows], n = data.shape[axes->columns];
  const bool is_nuclear = call.keywords.integer("flag") == kNuclear;
  const Index first = is_nuclear || call.keywords.real("ord").value_or(2) > 0 ? 0 : m - 1;
  const auto heads = values_of(call.in[kHead]);
  const auto left = values_of(call.in[kLeft]), right = values_of(call.in[kRight]);
  std::vector<double> gradient(data.size);
  for (Index at = 0; at < data.size; ++at) {
    Index member = 0, i = 0, j = 0;
    for (int axis = 0; axis < data.ndim; ++axis) {
      const Index place = at / data.extent(axis + 1, data.ndim) % data.shape[axis];
      if (axis == axes->rows) {
        i = place;
      } else if (axis == axes->columns) {
        j = place;
      } else {
        member = member * data.shape[axis] + place;
      }
    }
    for (Index k = first; k < (is_nuclear ? m : first + 1); ++k) {
      gradient[at] +=
          heads[member] * left[(member * m + i) * m + k] * right[(member * m + k) * n + j];
    }
  }
  store(call.out[0], gradient);
  return true;
}

// The stock gradient divides by the norm. Where that is 0 so are the elements, and any divisor
// serves.
Operator finite_at_zero(Operator backward, int norm_input) {
  return backward.wrap([stock = backward.run, norm_input](Call& call) {
    std::vector<double> norms = values_of(call.in[norm_input]);
    if (call.keywords.real("ord").value_or(2) <= 1 ||
        !std::count(norms.begin(), norms.end(), 0.0)) {
      return stock(call);
    }
    std::replace(norms.begin(), norms.end(), 0.0, 1.0);
    Buffer memory;
    Call safe = call;
    safe.in[norm_input].data = memory.reserve(call.in[norm_input].bytes());
    store({safe.in[norm_input], Request::kWrite}, norms);
    return stock(safe);
  });
}

const Family family([]() -> Operators {
  const Operator forward = linalg("_npi_norm", empty_norm<float>, empty_norm<double>);
  const Operator backward = guarded_linalg("_backward_npi_norm", StockTrait::kHasPlaceholders);
  return {
      trying_first(tall_norm, forward).shapes(infer_norm),
      trying_first(singular_gradient, finite_at_zero(backward, kNorm)),
  };
});

}  // namespace
}  // namespace extension
