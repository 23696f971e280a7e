// Two updates of a weight that is kept in float32, which the stock operators get wrong.
#include <algorithm>

#include "ops/nn/precision.h"

namespace extension {
namespace {

// Calls step(i) for each value of the float32 weight, the last input, and rounds it to the output.
template <class Step>
bool for_each_weight(const Call& call, Step step) {
  const Tensor& weight = call.in.back();
  parallel_for(weight.size, 4, 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) weight.as<float>()[i] += step(i);
    if (!call.out[0].wanted()) return;
    convert_to(call.out[0].part(begin, end - begin), weight.part(begin, end - begin));
  });
  return true;
}

// The stock one never stores the float32 weight, so its steps do not add up.
bool lamb(Call& call) {
  const float lower = real_keyword(call, "lower_bound", -1);
  const float upper = real_keyword(call, "upper_bound", -1);
  require(call.in[2].size > 0 && call.in[3].size > 0, "r1 and r2 need a value");
  float weight_norm = *call.in[2].as<float>();
  if (lower >= 0) weight_norm = std::max(weight_norm, lower);
  if (upper >= 0) weight_norm = std::min(weight_norm, upper);
  const float direction_norm = *call.in[3].as<float>();
  float rate = real_keyword(call, "lr", 0);
  if (weight_norm != 0 && direction_norm != 0) rate = rate * weight_norm / direction_norm;
  return for_each_weight(call, [&](Index i) { return -rate * call.in[1].as<float>()[i]; });
}

// The stock one gives the momentum the decay of the new weight.
bool nesterov(Call& call) {
  const float rate = real_keyword(call, "lr", 0), decay = real_keyword(call, "wd", 0);
  const float momentum = real_keyword(call, "momentum", 0);
  const float rescale = real_keyword(call, "rescale_grad", 1);
  const float clip = real_keyword(call, "clip_gradient", -1);
  Buffer buffer;
  float *gradient = buffer.reserve<float>(call.in[1].size), *velocity = call.in[2].as<float>();
  convert_to({call.in[1], gradient, Type::kFloat32, call.in[1].size}, call.in[1]);
  return for_each_weight(call, [&](Index i) {
    const float scaled = rescale * gradient[i];
    const float clipped = clip >= 0 ? std::clamp(scaled, -clip, clip) : scaled;
    const float descent = rate * (clipped + decay * call.in[3].as<float>()[i]);
    velocity[i] = momentum * velocity[i] - descent;
    return momentum * velocity[i] - descent;
  });
}

const Family family([]() -> Operators {
  return {
      Operator("mp_lamb_update_phase2").replace(lamb).in_place(),
      Operator("mp_nag_mom_update").replace(nesterov).in_place(),
  };
});

}  // namespace
}  // namespace extension
