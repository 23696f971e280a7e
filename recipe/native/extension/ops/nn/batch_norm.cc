// The kinds of BatchNorm stay the engine's, apart from the calls that it gets wrong.
#include <cmath>

#include "ops/nn/requirements.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

int channel_axis(const Keywords& keywords, const Shape& data) {
  return checked_axis(keywords.integer("axis").value_or(1), data.ndim);
}

// The stock inferences overwrite the shapes of the parameters, whatever arrays were given.
bool infer_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"ndev"});
  const Shape data = shapes.in(0);
  if (data.ndim < 0) return false;
  const Index channels = data.shape[channel_axis(shapes.keywords, data)];
  const char* names[] = {"gamma", "beta", "moving_mean", "moving_var"};
  for (int i = 1; i < shapes.inputs(); ++i) require_size(shapes.in(i), channels, names[i - 1]);
  return shapes.run_stock();
}

bool uses_moving_statistics(const Call& call) {
  return call.in[0].type == Type::kFloat32 &&
         (!call.is_training || call.keywords.flag("use_global_stats") || has_empty_input(call));
}

// With the moving statistics, the stock gradient ignores the ReLU.
bool rectified_backward(Call& call) {
  write_zeros(call);
  const Tensor& data = call.in[3];
  const int axis = channel_axis(call.keywords, data);
  const Index channels = data.shape[axis], inner = data.extent(axis + 1, data.ndim);
  const bool has_gamma = !call.keywords.flag("fix_gamma", true);
  const double epsilon = call.keywords.real("eps").value_or(1e-3f);
  parallel_for(data.size > 0 ? channels : 0, data.extent(0, axis) * inner,
               [&](Index begin, Index end) {
                 for (Index c = begin; c < end; ++c) {
                   const auto at = [&](int input) { return call.in[input].as<float>()[c]; };
                   const float gamma = has_gamma ? at(4) : 1, beta = at(5), mean = at(6);
                   const float factor = 1 / std::sqrt(at(7) + epsilon);
                   double for_gamma = 0, for_beta = 0;
                   for (Index first = c * inner; first < data.size; first += channels * inner) {
                     for (Index i = first; i < first + inner; ++i) {
                       const float z = (data.as<float>()[i] - mean) * factor;
                       const float gradient = z * gamma + beta > 0 ? call.in[0].as<float>()[i] : 0;
                       for_gamma += gradient * z;
                       for_beta += gradient;
                       if (call.out[0].wanted())
                         call.out[0].as<float>()[i] = gradient * gamma * factor;
                     }
                   }
                   if (has_gamma && call.out[1].wanted()) call.out[1].as<float>()[c] = for_gamma;
                   if (call.out[2].wanted()) call.out[2].as<float>()[c] = for_beta;
                 }
               });
  return true;
}

// An empty batch leaves the moving statistics alone.
const Family family([]() -> Operators {
  return {
      zero_when_empty("BatchNorm").shapes(infer_shapes),
      zero_when_empty("_backward_BatchNorm"),
      zero_when_empty("BatchNorm_v1").shapes(infer_shapes),
      zero_when_empty("_backward_BatchNorm_v1"),
      zero_when_empty("_contrib_BatchNormWithReLU").shapes(infer_shapes),
      Operator("_backward_contrib_BatchNormWithReLU")
          .when(uses_moving_statistics)
          .replace(rectified_backward),
      Operator("_contrib_SyncBatchNorm").shapes(infer_shapes),
  };
});

}  // namespace
}  // namespace extension
