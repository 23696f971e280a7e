// The one result of empty input that is not zero: a norm of negative order.
#include <algorithm>
#include <limits>

#include "ops/linalg/stock.h"

namespace extension {
namespace {

template <class T>
bool empty_norm(Call& call) {
  if (call.in[0].size > 0 || call.keywords.real("ord").value_or(2) >= 0) return false;
  const Output& norms = call.out[0];
  std::fill_n(static_cast<T*>(norms.data), norms.size, std::numeric_limits<T>::infinity());
  return true;
}

const Family family([]() -> Operators {
  return {linalg("_npi_norm", empty_norm<float>, empty_norm<double>)};
});

}  // namespace
}  // namespace extension
