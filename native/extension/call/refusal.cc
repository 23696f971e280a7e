#include "call/refusal.h"

#include <cmath>

#include "call/keywords.h"

namespace extension {
namespace {

template <class Visit>
void for_each_value(const Tensor& values, Visit visit) {
  with_elements(values.type, values.data, [&](auto* first) {
    for (Index i = 0; i < values.size; ++i) visit(static_cast<double>(first[i]));
  });
}

template <class Bound>
void require_between(double value, Bound lowest, Bound highest, const char* argument) {
  require(value >= lowest && value <= highest, argument, " must be between ", lowest, " and ",
          highest, ", but holds ", value);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << tuple_text(shape.lengths());
}

int checked_axis(Index axis, int ndim, const char* argument) {
  require(axis >= -ndim && axis < ndim, argument, " ", axis, " is out of range for ", ndim,
          " dimensions");
  return axis < 0 ? axis + ndim : axis;
}

void require_within(const Tensor& values, double lowest, double highest, const char* argument) {
  for_each_value(values, [&](double value) { require_between(value, lowest, highest, argument); });
}

std::vector<Index> checked_integers(const Tensor& values, Index lowest, Index highest,
                                    const char* argument) {
  std::vector<Index> integers;
  integers.reserve(values.size);
  for_each_value(values, [&](double value) {
    require_between(std::trunc(value), lowest, highest, argument);
    integers.push_back(value);
  });
  return integers;
}

}  // namespace extension
