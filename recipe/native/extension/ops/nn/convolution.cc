// Convolution stays the engine's, apart from the calls that it cannot take.
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

bool infer_shapes(ShapeInference& shapes) {
  require_windows(shapes.keywords);
  require_at_least(shapes.keywords, 1, {"num_filter", "num_group"});
  require_filled(shapes.in(0), 1, "data");
  return shapes.run_stock();
}

bool is_unusual(const Call& call) {
  return is_half(call) || has_empty_input(call) || has_channels_last(call.keywords);
}

// oneDNN would read channels-last data as channels-first.
bool run_unusual(Call& call) {
  require(!has_channels_last(call.keywords), "on a CPU, layout must have the channels first");
  if (has_empty_input(call)) return write_zeros(call);
  return run_widened(call, run_without_onednn);
}

const Family family([]() -> Operators {
  return {
      Operator("Convolution").when(is_unusual).wrap(run_unusual).shapes(infer_shapes),
      Operator("_backward_Convolution").when(is_unusual).wrap(run_unusual),
      Operator("Convolution_v1").shapes(infer_shapes),
      zero_when_empty("_backward_Convolution_v1"),
  };
});

}  // namespace
}  // namespace extension
