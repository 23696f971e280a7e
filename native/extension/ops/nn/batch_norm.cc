// BatchNorm's inference is ours. Otherwise its kinds stay the engine's, apart from the calls that
// it gets wrong.
#include "nn/batch_norm.h"

#include <algorithm>
#include <cmath>

#include "ops/nn/moving_statistics.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/sync_batch_norm.h"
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

bool is_inference(const Call& call) {
  const Type type = call.in[0].type;
  return !call.is_training && (type == Type::kFloat32 || type == Type::kFloat64);
}

bool is_inference_or_empty(const Call& call) { return is_inference(call) || has_empty_input(call); }

// The other outputs are the mean and the inverse of the deviation.
template <class T>
bool infer(Call& call) {
  const Tensor& data = call.in[0];
  const int axis = channel_axis(call.keywords, data);
  if (call.channel_block > 1 && axis != 1) return false;
  const Index channels = data.shape[axis], outer = data.extent(0, axis);
  const Index positions = data.extent(axis + 1, data.ndim);
  const T *gamma = call.in[1].as<T>(), *mean = call.in[3].as<T>(), *variance = call.in[4].as<T>();
  // The stock operator sets a fixed gamma to 1, which then gets saved.
  if (call.keywords.flag("fix_gamma", true) && std::count(gamma, gamma + channels, 1) < channels) {
    return false;
  }
  const T epsilon = call.keywords.real("eps").value_or(1e-3f);
  Buffer scratch[2];
  T *inverse = wanted_or<T>(call.out[2], scratch[0]), *factor = scratch[1].reserve<T>(channels);
  if (call.out[1].wanted()) std::copy_n(mean, channels, call.out[1].as<T>());
  const auto layout = kernels::by_channel(outer, channels, positions, call.channel_block);
  kernels::dispatch([&](auto isa) {
    using Kernels = kernels::BatchNorm<isa, T>;
    Kernels::prepare(channels, gamma, variance, epsilon, inverse, factor);
    if (!call.out[0].wanted() || data.size == 0) return;
    Kernels::apply(layout, mean, factor, call.in[2].as<T>(), data.as<T>(), call.out[0].as<T>());
  });
  return true;
}

bool forward(Call& call) {
  static const Run inference = by_type(infer<float>, infer<double>);
  if (is_inference(call) && has_one_type(call) && inference(call)) return true;
  return has_empty_input(call) && write_zeros(call);
}

// Two passes for the statistics, and one that reads and writes.
double training_work(const Call& call) { return 4. * call.in[0].size; }

// The stock gradient takes a view of all but a batch of images, which oneDNN's layouts refuse.
bool is_viewed_or_empty(const Call& call) {
  return call.in[0].ndim != 4 || call.keywords.integer("axis").value_or(1) != 1 ||
         has_empty_input(call);
}

bool backward_on_row_major(Call& given) {
  if (has_empty_input(given)) return write_zeros(given);
  Call call = given;
  // With lengths of its own, an array no longer stands for the engine's.
  const std::vector<Index> lengths(call.in[0].shape, call.in[0].shape + call.in[0].ndim);
  call.in[0].shape = call.in[3].shape = lengths.data();
  call.engine->run_stock(call);
  return true;
}

bool uses_moving_statistics(const Call& call) {
  return call.in[0].type == Type::kFloat32 &&
         (!uses_batch_statistics(call) || has_empty_input(call));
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

bool is_synchronised(const Call& call) {
  return uses_batch_statistics(call) && has_one_type(call) && call.in[0].type == Type::kFloat32 &&
         !has_empty_input(call);
}

const Family family([]() -> Operators {
  const Around from_deviation = moving_statistics(Spread::kInverseDeviation);
  const Around from_variance = moving_statistics(Spread::kVariance);
  return {
      Operator("BatchNorm")
          .around(from_deviation)
          .when(is_inference_or_empty)
          .replace(forward)
          .layouts(Layouts::kByChannel)
          .never_reorders()
          .costs(training_work)
          .shapes(infer_shapes),
      Operator("_backward_BatchNorm")
          .spares_pair(6)
          .gradient_follows(3)
          .when(is_viewed_or_empty)
          .wrap(backward_on_row_major),
      zero_when_empty("BatchNorm_v1").around(from_variance).shapes(infer_shapes),
      zero_when_empty("_backward_BatchNorm_v1").spares_pair(5),
      zero_when_empty("_contrib_BatchNormWithReLU").around(from_deviation).shapes(infer_shapes),
      Operator("_backward_contrib_BatchNormWithReLU")
          .spares_pair(6)
          .gradient_follows(3)
          .when(uses_moving_statistics)
          .replace(rectified_backward),
      // As wrappers, these are always queued. They wait for calls that the caller has yet to make.
      Operator("_contrib_SyncBatchNorm")
          .around(from_variance)
          .when(is_synchronised)
          .wrap(synchronised_forward)
          .shapes(infer_shapes),
      Operator("_backward__contrib_SyncBatchNorm")
          .when(is_synchronised)
          .wrap(synchronised_backward),
  };
});

}  // namespace
}  // namespace extension
