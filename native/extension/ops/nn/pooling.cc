// Pooling stays the engine's, but its backward pass must take the path that its forward pass took.
#include "ops/nn/maxima.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// oneDNN records where the maxima were only in training, but a backward pass may follow any run.
bool keeps_maxima(const Call& call) { return call.out.size() > 1 && call.out[1].wanted(); }

// oneDNN would count the overhang of the last window as padding. The stock backward operator looks
// for one in the shape of the result, and not of the data.
bool averages_over_edge(const Call& call) {
  const Keywords& keywords = call.keywords;
  if (keywords.text("pool_type") != "avg" || keywords.flag("global_pool") ||
      keywords.text("pooling_convention").value_or("valid") == "valid") {
    return false;
  }
  const Tensor &data = call.out[0], &result = call.in[0];
  const int axes = data.ndim - 2;
  const auto kernel = per_axis(keywords, "kernel", axes, 1);
  const auto stride = per_axis(keywords, "stride", axes, 1);
  const auto pad = per_axis(keywords, "pad", axes, 0);
  for (int i = 0; i < axes; ++i) {
    if ((result.shape[2 + i] - 1) * stride[i] + kernel[i] > data.shape[2 + i] + 2 * pad[i])
      return true;
  }
  return false;
}

// oneDNN records the maxima in the layout that the data had then.
bool defeats_onednn(const Call& call) { return call.has_lent_input || averages_over_edge(call); }

bool infer_shapes(ShapeInference& shapes) {
  if (!shapes.keywords.flag("global_pool")) require_windows(shapes.keywords);
  const int first = has_channels_last(shapes.keywords) ? 1 : 2;
  const Shape data = shapes.in(0);
  require_filled({data.shape, data.ndim + first - 2}, first, "data");
  return shapes.run_stock();
}

bool may_lose_nan(const Call& call) {
  return call.keywords.text("pool_type").value_or("max") == "max" && may_hold_nan(call);
}

Operator pooling(const char* name) {
  return Operator(name).when(may_lose_nan).wrap(pass_on_nan).shapes(infer_shapes);
}

double work(const Call& call) { return call.in[0].size + call.out[0].size; }

const Family family([]() -> Operators {
  return {
      pooling("Pooling").trains_when(keeps_maxima).costs(work),
      Operator("_backward_Pooling").when(defeats_onednn).wrap(run_without_onednn).costs(work),
      pooling("Pooling_v1"),
  };
});

}  // namespace
}  // namespace extension
