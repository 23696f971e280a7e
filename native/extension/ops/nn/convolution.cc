// Convolution stays the engine's, apart from the windows that we do sooner and the calls that it
// cannot take.
#include <algorithm>

#include "ops/nn/dense.h"
#include "ops/nn/patches.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/winograd.h"
#include "ops/nn/wrappers.h"
#include "ops/tensor/views.h"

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

// With AVX-512, oneDNN gives a wrong gradient for the weights if a stride meets the padding of a
// shallow volume. It is right for a volume that is padded already.
bool strides_over_padding(const Call& call) {
  return call.in[1].ndim == 5 && call.out[1].wanted() && !are_all(1, call.keywords, "stride") &&
         !are_all(0, call.keywords, "pad");
}

bool backward_on_padded(Call& given) {
  const Integers pad = *given.keywords.integers("pad");
  Integers lengths = given.in[1].lengths();
  for (int axis = 2; axis < 5; ++axis) lengths[axis] += 2 * pad.at(axis - 2);
  Call call = given;
  Buffer scratch[2];
  Tensor &data = call.in[1], &gradient = call.out[0];
  data.shape = lengths.data(), data.size = data.extent(0, 5);
  gradient = data;
  data.data = scratch[0].reserve(data.bytes()), gradient.data = scratch[1].reserve(data.bytes());
  const auto inside = [&](View view) {
    for (int axis = 2; axis < 5; ++axis) view.narrow(axis, pad[axis - 2], given.in[1].shape[axis]);
    return view;
  };
  fill_with_zeros(data);
  inside(data).assign(given.in[1]);
  call.engine->run_stock(call, {{"pad", "(0, 0, 0)"}});
  if (given.out[0].wanted()) View(given.out[0]).assign(inside(gradient));
  return true;
}

// oneDNN is slow where the channels do not fill a vector, except for those of a photograph, and in
// the gradients of a widely dilated series. A narrow series does not repay its reordering.
bool suits_patches(const Call& call, const Tensor& weight, const Tensor& result, bool is_backward) {
  constexpr Index kMostPatches = 1 << 16, kFewestChannels = 8, kWideDilation = 16;
  constexpr Index kFewWeights = 1 << 15, kFewWeightsOfSeries = 1 << 12;
  const Index channels = weight.shape[1], filters = weight.shape[0];
  if (weight.type != Type::kFloat32 || !has_one_type(call) || result.shape[0] < 4 ||
      weight.size / filters * result.extent(2, result.ndim) > kMostPatches ||
      !are_all(1, call.keywords, "num_group")) {
    return false;
  }
  const bool is_wide =
      weight.ndim == 3 && per_axis(call.keywords, "dilate", 1, 1)[0] >= kWideDilation;
  return filters < kFewestChannels ||
         (filters % kFewestChannels != 0 && weight.size <= kFewWeights) ||
         (weight.ndim == 3 && weight.size <= kFewWeightsOfSeries) ||
         (is_backward && (is_wide || (channels > 3 && channels < kFewestChannels)));
}

bool takes_forward(const Call& call) {
  return is_unusual(call) || suits_patches(call, call.in[1], call.out[0], false);
}

bool takes_backward(const Call& call) {
  return is_unusual(call) || strides_over_padding(call) ||
         suits_patches(call, call.in[2], call.in[0], true);
}

bool forward(Call& call) {
  return is_unusual(call) ? run_unusual(call) : forward_by_patches<float, false>(call);
}

bool backward(Call& call) {
  if (is_unusual(call)) return run_unusual(call);
  return strides_over_padding(call) ? backward_on_padded(call)
                                    : backward_by_patches<float, false>(call);
}

// On images whose channels lie last, a 1x1 convolution is a dense layer. For some sizes oneDNN
// would reorder them, and the next layer would reorder them back.
bool choose_pointwise(const Call& call, Blocks& blocks) {
  constexpr Index kFewestUnits = 16;
  const Tensor &data = call.in[0], &weight = call.in[1], &result = call.out[0];
  const bool suits = !call.is_training && data.ndim == 4 && data.type == Type::kFloat32 &&
                     data.size > 0 && blocks.in[0] > 1 && blocks.in[0] == data.shape[1] &&
                     blocks.in[1] == 1 && weight.extent(1, 4) == data.shape[1] &&
                     weight.extent(2, 4) == 1 && weight.shape[0] >= kFewestUnits &&
                     has_one_type(call) && !has_channels_last(call.keywords) &&
                     are_all(1, call.keywords, "stride") && are_all(0, call.keywords, "pad");
  if (!suits) return false;
  std::fill(blocks.in.begin() + 1, blocks.in.end(), 1);
  blocks.out[0] = result.shape[1];
  return true;
}

constexpr BlockedRun kPointwise{
    choose_pointwise, [](Call& call, const Blocks&) { return dense_forward<float>(call); }};

double work(const Tensor& data, const Tensor& weight, const Tensor& result) {
  const double products = double(result.size) * weight.extent(1, weight.ndim);
  return data.size + result.size + products / kProductsPerElement;
}

double forward_work(const Call& call) { return work(call.in[0], call.in[1], call.out[0]); }
double backward_work(const Call& call) { return work(call.in[1], call.in[2], call.in[0]); }

const Family family([]() -> Operators {
  return {
      Operator("Convolution")
          .tries_first({kWinogradForward, kPointwise})
          .when(takes_forward)
          .wrap(forward)
          .costs(forward_work)
          .shapes(infer_shapes),
      Operator("_backward_Convolution")
          .tries_first({kWinogradBackward})
          .when(takes_backward)
          .wrap(backward)
          .costs(backward_work),
      Operator("Convolution_v1").shapes(infer_shapes),
      zero_when_empty("_backward_Convolution_v1"),
  };
});

}  // namespace
}  // namespace extension
