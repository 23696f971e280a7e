// Without oneDNN, a value beyond the calibrated range wraps around in uint8.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

bool may_wrap(const Call& call) {
  return call.in[0].type == Type::kFloat32 && call.out[0].type == Type::kUint8 &&
         call.keywords.real("min_calib_range") && call.keywords.real("max_calib_range");
}

bool clip_first(Call& given) {
  const float low = *given.keywords.real("min_calib_range");
  const float high = *given.keywords.real("max_calib_range");
  std::vector<float> clipped(given.in[0].as<float>(), given.in[0].as<float>() + given.in[0].size);
  for (float& value : clipped) value = std::min(std::max(value, low), high);
  Call call = given;
  call.in[0].data = clipped.data();
  call.engine->run_stock(call);
  return true;
}

const Family family([]() -> Operators {
  return {Operator("_contrib_quantize_v2").when(may_wrap).wrap(clip_first)};
});

}  // namespace
}  // namespace extension
