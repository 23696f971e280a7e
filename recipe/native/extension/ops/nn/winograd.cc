#include "ops/nn/winograd.h"

#include <algorithm>

#include "nn/winograd.h"
#include "ops/elementwise/operands.h"
#include "ops/nn/windows.h"

namespace extension {
namespace {

namespace winograd = kernels::winograd;

winograd::Images images_of(const Tensor& array) {
  return {array.as<float>(), array.shape[0], array.shape[1], array.shape[2], array.shape[3]};
}

bool are_all_one(const Keywords& keywords, const char* name) {
  const auto values = keywords.integers(name).value_or(std::vector<Index>());
  return std::all_of(values.begin(), values.end(), [](Index value) { return value == 1; });
}

Index block_for(const Call& call, const Tensor& data, const Tensor& weight, const Tensor& result,
                bool trains) {
  // Below these, the transforms take what the products save.
  constexpr Index kFewestChannels = 32, kFewestPairs = 48 * 48;
  // Fetching and transforming a filter takes as long as this many of its products. In training,
  // oneDNN has to reorder the filters for each call too.
  constexpr Index kProductsPerFilter = 200;
  if (weight.ndim != 4 || weight.shape[2] != 3 || weight.shape[3] != 3 || result.size == 0 ||
      data.size == 0 || weight.shape[1] != data.shape[1] || data.type != Type::kFloat32) {
    return 0;
  }
  const Index in = data.shape[1], out = result.shape[1];
  const Index direct = 9 * result.size / out;
  const Index ours = 16 * winograd::tiles_of(images_of(result)) + kProductsPerFilter;
  const bool pays = in % 16 == 0 && out % 16 == 0 && std::min(in, out) >= kFewestChannels &&
                    in * out >= kFewestPairs && (ours < direct || trains);
  const bool suits = pays && has_one_type(call) && !has_channels_last(call.keywords) &&
                     are_all_one(call.keywords, "stride") && are_all_one(call.keywords, "dilate");
  // Only with AVX are our products known to keep up with oneDNN's.
  return suits && winograd::channel_block() >= 8 ? winograd::channel_block() : 0;
}

// The inputs are the data, the weight and perhaps the bias.
Index forward_block(const Call& call) {
  return block_for(call, call.in[0], call.in[1], call.out[0], call.is_training);
}

bool forward(Call& call) {
  const float* bias = call.in.size() > 2 ? call.in[2].as<float>() : nullptr;
  return winograd::convolve(images_of(call.in[0]), call.in[1].as<float>(), bias,
                            images_of(call.out[0]));
}

// The result's gradient comes before the same inputs.
Index backward_block(const Call& call) {
  return block_for(call, call.in[1], call.in[2], call.in[0], true);
}

void sum_channels(const Tensor& gradient, Index block, const Output& sums) {
  const Index blocks = gradient.shape[1] / block;
  const Index full[] = {gradient.shape[0], blocks, gradient.extent(2, 4), block};
  const Index kept[] = {blocks, 1, block};
  reduce(Fold::kQuickSum,
         {kernels::identity(), Element::kFloat32, {full, 4}, {operand(gradient, {full, 4})}},
         {kept, 3}, target(sums));
}

bool backward(Call& call) {
  const winograd::Images gradient = images_of(call.in[0]);
  if (call.out[0].wanted() &&
      !winograd::gradient_of_input(images_of(call.out[0]), call.in[2].as<float>(), gradient)) {
    return false;
  }
  if (call.out[1].wanted() &&
      !winograd::gradient_of_weights(images_of(call.in[1]), call.out[1].as<float>(), gradient)) {
    return false;
  }
  if (call.out.size() > 2 && call.out[2].wanted()) {
    sum_channels(call.in[0], call.channel_block, call.out[2]);
  }
  return true;
}

}  // namespace

const BlockedRun kWinogradForward{forward_block, 1, forward};
const BlockedRun kWinogradBackward{backward_block, 2, backward};

}  // namespace extension
