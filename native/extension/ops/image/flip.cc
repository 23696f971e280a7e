// Flips of an image of shape (height, width, channels). The stock ones leave the middle of an odd
// length unwritten, and pass the gradient back unflipped.
#include <cstring>
#include <random>

#include "call/operator.h"

namespace extension {
namespace {

template <int kAxis>
bool flip(Call& call) {
  const Tensor& image = call.in[0];
  const Index length = image.shape[kAxis];
  const Index bytes = image.extent(kAxis + 1, image.ndim) * element_bytes(image.type);
  for (Index line = 0; line < image.extent(0, kAxis); ++line) {
    const char* const from = image.as<char>() + line * length * bytes;
    char* const to = call.out[0].as<char>() + line * length * bytes;
    for (Index i = 0; i < length; ++i) {
      std::memcpy(to + i * bytes, from + (length - 1 - i) * bytes, bytes);
    }
  }
  return true;
}

template <int kAxis>
bool flip_at_random(Call& call) {
  if (!std::bernoulli_distribution()(call.engine->generator())) return flip<kAxis>(call);
  copy_to(call.out[0], call.in[0]);
  return true;
}

template <int kAxis>
Operator flipping(const char* name) {
  return Operator(name).replace(flip<kAxis>).gradient([](GradientGraph& graph) {
    return graph.apply("reverse", {graph.gradient_of_output(0)}, {{"axis", std::to_string(kAxis)}});
  });
}

const Family family([]() -> Operators {
  return {
      flipping<1>("_image_flip_left_right"),
      flipping<0>("_image_flip_top_bottom"),
      Operator("_image_random_flip_left_right").replace(flip_at_random<1>),
      Operator("_image_random_flip_top_bottom").replace(flip_at_random<0>),
  };
});

}  // namespace
}  // namespace extension
