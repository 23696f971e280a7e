#include "ops/nn/packed.h"

#include <algorithm>

#include "call/channel_blocks.h"
#include "nn/winograd.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// The result lies as oneDNN would leave it, for the layers that follow.
bool choose(const Call& call, Blocks& blocks) {
  const Tensor &data = call.in[0], &result = call.out[0];
  const Keywords& keywords = call.keywords;
  // The result is made apart and copied, which a large one does not repay.
  constexpr Index kMostResults = 1 << 23;
  const Index block = kernels::winograd::channel_block();
  if (data.type != Type::kFloat32 || !has_one_type(call) || has_empty_input(call) ||
      result.size == 0 || result.size > kMostResults || has_channels_last(keywords) || block < 8 ||
      result.shape[1] % block != 0 || are_all(1, keywords, "stride") ||
      !are_all(1, keywords, "num_group") || !are_all(0, keywords, "target_shape")) {
    return false;
  }
  std::fill(blocks.in.begin(), blocks.in.end(), 1);
  blocks.in[0] = data.shape[1], blocks.out[0] = block;
  return true;
}

bool run([[maybe_unused]] Call& call, [[maybe_unused]] const Blocks& blocks) {
#ifdef KERNELS_HAVE_INFERENCE
  const Tensor &data = call.in[0], &result = call.out[0];
  const inference::Convolution layer{grid_of(data), grid_of(result),
                                     window_of(call.keywords, data.ndim - 2), data.shape[1],
                                     result.shape[1]};
  Buffer scratch[2];
  Tensor sums = result;
  sums.data = scratch[0].reserve(result.bytes());
  std::vector<float> factors;
  const inference::Finish finish =
      inference::plain_finish({sums.as<float>(), layer.outputs}, layer.outputs, factors,
                              call.in.size() > 2 ? call.in[2].as<float>() : nullptr);
  kernels::dispatch([&](auto isa) {
    using Method = inference::Transposed<isa>;
    float* packed = scratch[1].reserve<float>(Method::packed_size(layer));
    Method::pack(layer, call.in[1].as<float>(), packed);
    Method::run(layer, {data.as<float>(), layer.inputs}, packed, finish);
  });
  copy_between_blocks(result, blocks.out[0], sums, layer.outputs);
  return true;
#else
  return false;
#endif
}

}  // namespace

inference::Grid grid_of(Shape images) {
  inference::Grid grid{images.shape[0], {1, 1, 1}};
  std::copy_backward(images.shape + 2, images.shape + images.ndim, std::end(grid.size));
  return grid;
}

inference::Window window_of(const Keywords& keywords, int axes) {
  inference::Window window;
  for (const auto& [name, values, otherwise] : {std::tuple("kernel", window.kernel, 1),
                                                {"stride", window.stride, 1},
                                                {"pad", window.pad, 0},
                                                {"dilate", window.dilation, 1}}) {
    const std::vector<Index> given = per_axis(keywords, name, axes, otherwise);
    std::copy(given.begin(), given.end(), std::fill_n(values, 3 - axes, otherwise));
  }
  return window;
}

const BlockedRun kPackedDeconvolution{choose, run};

}  // namespace extension
