// Convolution stays the engine's, apart from Winograd's and the calls that it cannot take.
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/winograd.h"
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

// About this many products take as long as moving one element.
constexpr double kProductsPerElement = 16;

double work(const Tensor& data, const Tensor& weight, const Tensor& result) {
  const double products = double(result.size) * weight.extent(1, weight.ndim);
  return data.size + result.size + products / kProductsPerElement;
}

double forward_work(const Call& call) { return work(call.in[0], call.in[1], call.out[0]); }
double backward_work(const Call& call) { return work(call.in[1], call.in[2], call.in[0]); }

const Family family([]() -> Operators {
  return {
      Operator("Convolution")
          .tries_first(kWinogradForward)
          .when(is_unusual)
          .wrap(run_unusual)
          .costs(forward_work)
          .shapes(infer_shapes),
      Operator("_backward_Convolution")
          .tries_first(kWinogradBackward)
          .when(is_unusual)
          .wrap(run_unusual)
          .costs(backward_work),
      Operator("Convolution_v1").shapes(infer_shapes),
      zero_when_empty("_backward_Convolution_v1"),
  };
});

}  // namespace
}  // namespace extension
