#include "ops/nn/winograd.h"

#include <algorithm>

#include "nn/winograd.h"
#include "ops/elementwise/operands.h"
#include "ops/nn/windows.h"

namespace extension {
namespace {

namespace winograd = kernels::winograd;

winograd::Images images_of(const Tensor& array, Index block) {
  return {array.as<float>(), array.shape[0], array.shape[1], array.shape[2], array.shape[3], block};
}

bool suits(const Call& call, const Tensor& data, const Tensor& weight, const Tensor& result,
           bool trains) {
  // Below these, the transforms take what the products save.
  constexpr Index kFewestChannels = 32, kFewestPairs = 48 * 48;
  // Fetching and transforming a filter takes as long as this many of its products. In training,
  // oneDNN has to reorder the filters for each call too.
  constexpr Index kProductsPerFilter = 200;
  if (weight.ndim != 4 || weight.shape[2] != 3 || weight.shape[3] != 3 || result.size == 0 ||
      data.size == 0 || weight.shape[1] != data.shape[1] || data.type != Type::kFloat32) {
    return false;
  }
  const Index in = data.shape[1], out = result.shape[1];
  const Index direct = 9 * result.size / out;
  const Index ours = 16 * winograd::tiles_of(images_of(result, 1)) + kProductsPerFilter;
  const bool pays = in % 16 == 0 && out % 16 == 0 && std::min(in, out) >= kFewestChannels &&
                    in * out >= kFewestPairs && (ours < direct || trains);
  // Only with AVX are our products known to keep up with oneDNN's.
  return pays && winograd::channel_block() >= 8 && has_one_type(call) &&
         !has_channels_last(call.keywords) && are_all(1, call.keywords, "stride") &&
         are_all(1, call.keywords, "dilate");
}

// The images' own block if it serves, and otherwise what oneDNN's layers are likeliest to want.
Index usable_block(const Tensor& images, Index present) {
  const Index vector = winograd::channel_block();
  if (present > 0 && present % vector == 0) return present;
  return vector == 16 ? images.shape[1] : vector;
}

// The inputs are the data, the weight and perhaps the bias.
bool choose_forward(const Call& call, Blocks& blocks) {
  const Tensor &data = call.in[0], &result = call.out[0];
  if (!suits(call, data, call.in[1], result, call.is_training)) return false;
  const Index block = usable_block(data, blocks.in[0]);
  std::fill(blocks.in.begin(), blocks.in.end(), 1);
  blocks.in[0] = block;
  blocks.out[0] = block == data.shape[1] || result.shape[1] % block != 0 ? result.shape[1] : block;
  return true;
}

bool forward(Call& call, const Blocks& blocks) {
  const float* bias = call.in.size() > 2 ? call.in[2].as<float>() : nullptr;
  return winograd::convolve(images_of(call.in[0], blocks.in[0]), call.in[1].as<float>(), bias,
                            images_of(call.out[0], blocks.out[0]));
}

// The result's gradient comes before the same inputs. The data's gradient lies as the data does.
bool choose_backward(const Call& call, Blocks& blocks) {
  if (!suits(call, call.in[1], call.in[2], call.in[0], true)) return false;
  for (const int i : {0, 1}) blocks.in[i] = usable_block(call.in[i], blocks.in[i]);
  blocks.in[2] = 1;
  blocks.out[0] = blocks.in[1];
  return true;
}

void sum_channels(const Tensor& gradient, Index block, const Output& sums) {
  const Index blocks = gradient.shape[1] / block;
  const Index full[] = {gradient.shape[0], blocks, gradient.extent(2, 4), block};
  const Index kept[] = {blocks, 1, block};
  reduce(Fold::kQuickSum,
         {kernels::identity(), Element::kFloat32, {full, 4}, {operand(gradient, {full, 4})}},
         {kept, 3}, target(sums));
}

bool backward(Call& call, const Blocks& blocks) {
  const winograd::Images gradient = images_of(call.in[0], blocks.in[0]);
  const float* weights = call.in[2].as<float>();
  if (call.out[0].wanted()
          ? !winograd::gradient_of_input(images_of(call.out[0], blocks.out[0]), weights, gradient)
          : winograd::is_mask(weights, call.in[2].extent(0, 2))) {
    return false;
  }
  if (call.out[1].wanted() && !winograd::gradient_of_weights(images_of(call.in[1], blocks.in[1]),
                                                             call.out[1].as<float>(), gradient)) {
    return false;
  }
  if (call.out.size() > 2 && call.out[2].wanted()) {
    sum_channels(call.in[0], blocks.in[0], call.out[2]);
  }
  return true;
}

}  // namespace

const BlockedRun kWinogradForward{choose_forward, forward};
const BlockedRun kWinogradBackward{choose_backward, backward};

}  // namespace extension
