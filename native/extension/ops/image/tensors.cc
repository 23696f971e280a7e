// The last two steps of nearly every pipeline of images. The stock loops divide to find each index.
#include "call/operator.h"

namespace extension {
namespace {

bool to_tensor(Call& call) {
  const Tensor& images = call.in[0];
  if (images.type != Type::kUint8) return false;
  const Index channels = images.columns(), pixels = images.from_end(3) * images.rows();
  static const std::vector<float> levels = [] {
    std::vector<float> all;
    for (int level = 0; level < 256; ++level) all.push_back(level / 255.f);
    return all;
  }();
  parallel_for(images.size / pixels, pixels / 8, [&](Index begin, Index end) {
    for (Index plane = begin; plane < end; ++plane) {
      const auto* in = images.as<std::uint8_t>() + plane / channels * channels * pixels;
      float* out = call.out[0].as<float>() + plane * pixels;
      for (Index i = 0; i < pixels; ++i) out[i] = levels[in[i * channels + plane % channels]];
    }
  });
  return true;
}

bool normalize(Call& call) {
  const Tensor& images = call.in[0];
  const auto means = call.keywords.reals("mean"), deviations = call.keywords.reals("std");
  if (images.type != Type::kFloat32 || !means || !deviations) return false;
  const Index channels = images.from_end(3), pixels = images.rows() * images.columns();
  parallel_for(images.size / pixels, pixels / 8, [&](Index begin, Index end) {
    for (Index plane = begin; plane < end; ++plane) {
      const auto own = [&](const auto& all) {
        return all.at(all.size() > 1 ? plane % channels : 0);
      };
      const float mean = own(*means), deviation = own(*deviations);
      const float* in = images.as<float>() + plane * pixels;
      float* out = call.out[0].as<float>() + plane * pixels;
#pragma omp simd
      for (Index i = 0; i < pixels; ++i) out[i] = (in[i] - mean) / deviation;
    }
  });
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("_image_to_tensor").replace(to_tensor),
      Operator("_image_normalize").in_place().replace(normalize),
  };
});

}  // namespace
}  // namespace extension
