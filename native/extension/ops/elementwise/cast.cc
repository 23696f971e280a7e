// Conversions between types.
#include "ops/elementwise/formula.h"

namespace extension {
namespace {

bool cast(Call& call) {
  for (size_t i = 0; i < call.out.size(); ++i) {
    const Tensor& from = call.in[i];
    const Output& to = call.out[i];
    if (!to.wanted()) continue;
    require(from.size == to.size, "cannot cast an array of shape ", from, " to shape ", to);
    // Narrow integers fit a float, which converts fastest.
    const bool is_narrow = is_integer(from.type) && element_bytes(from.type) == 1;
    const bool is_quick = is_narrow && is_floating(to.type);
    evaluate(values_of(from, is_quick ? Element::kFloat32 : exact_type(from.type)), target(to));
  }
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("Cast").replace(cast).in_place().adds(),
      Operator("_backward_cast").replace(cast).in_place().adds(),
      // oneDNN converts to and from bfloat16, and knows neither float16 nor float64.
      elementwise("amp_cast", cast),
      elementwise("_backward_amp_cast", cast),
      Operator("amp_multicast").replace(cast).in_place().adds(),
      Operator("_backward_amp_multicast").replace(cast).in_place().adds(),
  };
});

}  // namespace
}  // namespace extension
