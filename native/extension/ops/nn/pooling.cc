// Most pooling stays the engine's, but its backward pass must take the path that its forward pass
// took.
#include "nn/halving.h"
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

// oneDNN is slow on channels that fill no vector. Its backward pass needs its own forward pass, so
// this test must not depend on anything that could differ between the two.
bool halves_thin_images(const Keywords& keywords, const Tensor& data) {
  return data.type == Type::kFloat32 && data.ndim == 4 && data.shape[1] % 8 != 0 &&
         data.shape[2] % 2 == 0 && data.shape[3] % 2 == 0 &&
         keywords.text("pool_type").value_or("max") == "max" && !keywords.flag("global_pool") &&
         !has_channels_last(keywords) &&
         per_axis(keywords, "kernel", 2, 1) == std::vector<Index>{2, 2} &&
         per_axis(keywords, "stride", 2, 1) == std::vector<Index>{2, 2} &&
         are_all(0, keywords, "pad");
}

bool forward(Call& call) {
  const Tensor& data = call.in[0];
  if (!halves_thin_images(call.keywords, data)) return pass_on_nan(call);
  if (call.out[0].wanted()) {
    kernels::halve_by_maxima(data.extent(0, 3) / 2, data.shape[3] / 2, data.as<float>(),
                             call.out[0].as<float>());
  }
  return true;
}

// With oneDNN, the result's gradient is followed by that of the record of the maxima.
bool backward(Call& call) {
  const Tensor& data = call.in[call.in.size() == 5 ? 2 : 1];
  if (!halves_thin_images(call.keywords, data)) return run_without_onednn(call);
  kernels::spread_to_maxima(data.extent(0, 3) / 2, data.shape[3] / 2, data.as<float>(),
                            call.in[0].as<float>(), call.out[0].as<float>());
  return true;
}

bool takes_forward(const Call& call) {
  return halves_thin_images(call.keywords, call.in[0]) || may_lose_nan(call);
}

bool takes_backward(const Call& call) {
  return halves_thin_images(call.keywords, call.out[0]) || defeats_onednn(call);
}

double work(const Call& call) { return call.in[0].size + call.out[0].size; }

const Family family([]() -> Operators {
  return {
      Operator("Pooling")
          .when(takes_forward)
          .wrap(forward)
          .shapes(infer_shapes)
          .trains_when(keeps_maxima)
          .costs(work),
      Operator("_backward_Pooling").when(takes_backward).wrap(backward).costs(work),
      Operator("Pooling_v1").when(may_lose_nan).wrap(pass_on_nan).shapes(infer_shapes),
  };
});

}  // namespace
}  // namespace extension
