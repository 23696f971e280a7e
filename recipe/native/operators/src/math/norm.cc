// The one result of empty input that is not zero: a norm of negative order.
#include <algorithm>
#include <limits>

#include "math/replacements.h"

namespace mxnet_linalg {
namespace {

template <class T>
bool empty_norm(Call& call) {
  if (call.in[0].size > 0 || call.flags.order >= 0) return false;
  const Output& norms = call.out[0];
  std::fill_n(static_cast<T*>(norms.data), norms.size, std::numeric_limits<T>::infinity());
  return true;
}

}  // namespace

std::vector<Replacement> norm_operators() {
  return {{"_npi_norm", empty_norm<float>, empty_norm<double>, Keywords::kNorm}};
}

}  // namespace mxnet_linalg
