#include "inference/finish.h"

#include <algorithm>

namespace kernels::inference {

Finish plain_finish(Rows out, Index channels, std::vector<float>& factors, const float* bias) {
  const Index length = channels + kWidest;
  factors.assign(length, 1);
  factors.resize(2 * length);
  if (bias) std::copy_n(bias, channels, &factors[length]);
  return {factors.data(), factors.data() + length, nullptr, Activation::kNone, 0, 0, {}, {}, out};
}

}  // namespace kernels::inference
