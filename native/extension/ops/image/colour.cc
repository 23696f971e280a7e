// Colour jitter of an image of shape (height, width, 1 or 3). The stock saturation takes its grey
// from blue alone, the stock hue can index past its table, and several leave a grey image
// unwritten. Random factors are drawn as the stock operators draw them, so that a seed gives the
// same ones.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "call/operator.h"

namespace extension {
namespace {

using Pixel = std::array<float, 3>;

float luma(const Pixel& p) { return 0.299f * p[0] + 0.587f * p[1] + 0.114f * p[2]; }

template <class T>
T saturated(float value) {
  return T(std::is_same_v<T, std::uint8_t> ? std::fmin(std::fmax(value, 0.f), 255.f) : value);
}

// Leaves a grey image as it is.
template <class Change>
void change_pixels(const Tensor& image, Change change) {
  if (image.columns() != 3) return;
  with_elements(image.type, image.data, [&](auto* p) {
    for (const auto* end = p + image.size; p != end; p += 3) {
      const Pixel changed = change(Pixel{float(p[0]), float(p[1]), float(p[2])});
      for (int c = 0; c < 3; ++c) p[c] = saturated<std::decay_t<decltype(*p)>>(changed[c]);
    }
  });
}

void scale_and_shift(const Tensor& image, float factor, float shift) {
  with_elements(image.type, image.data, [&](auto* p) {
    for (Index i = 0; i < image.size; ++i) {
      p[i] = saturated<std::decay_t<decltype(*p)>>(float(p[i]) * factor + shift);
    }
  });
}

void brighten(const Tensor& image, float factor) { scale_and_shift(image, factor, 0); }

void stretch_contrast(const Tensor& image, float factor) {
  double sum = 0;
  with_elements(image.type, image.data, [&](auto* p) {
    for (const auto* end = p + image.size; p != end; p += image.columns()) {
      sum += image.columns() == 3 ? luma({float(p[0]), float(p[1]), float(p[2])}) : float(*p);
    }
  });
  scale_and_shift(image, factor, (1 - factor) * float(sum / image.extent(0, 2)));
}

void saturate(const Tensor& image, float factor) {
  change_pixels(image, [factor](Pixel pixel) {
    const float grey = (1 - factor) * luma(pixel);
    for (float& level : pixel) level = grey + factor * level;
    return pixel;
  });
}

// A turn keeps the pixel's least and greatest levels. Hue is counted in sixths of a turn.
void turn_hue(const Tensor& image, float turns) {
  change_pixels(image, [shift = 6 * (turns - std::floor(turns))](Pixel pixel) {
    const auto [red, green, blue] = pixel;
    const float top = std::max({red, green, blue}), range = top - std::min({red, green, blue});
    if (!(range > 0)) return pixel;
    const float hue = shift + (top == red     ? (green - blue) / range
                               : top == green ? 2 + (blue - red) / range
                                              : 4 + (red - green) / range);
    for (int c = 0; c < 3; ++c) {
      const float away = hue - 2 * c;
      const float distance = std::abs(away - 6 * int((away + 9) / 6) + 6);
      pixel[c] = top - range * std::clamp(distance - 1, 0.f, 1.f);
    }
    return pixel;
  });
}

using Adjustment = void (*)(const Tensor& image, float amount);

float finite_keyword(const Call& call, const char* name) {
  const float value = call.keywords.real(name).value();
  require(std::isfinite(value), name, " must be finite");
  return value;
}

float uniform(const Call& call, float low, float high) {
  return std::uniform_real_distribution<float>(low, high)(call.engine->generator());
}

// The adjustments work in place.
const Tensor& copied(const Call& call) {
  if (!identical(call.in[0], call.out[0])) copy_to(call.out[0], call.in[0]);
  return call.out[0];
}

Operator adjusting(const char* name, Adjustment adjust) {
  return Operator(name).in_place().replace([adjust](Call& call) {
    const float low = finite_keyword(call, "min_factor"), high = finite_keyword(call, "max_factor");
    adjust(copied(call), uniform(call, low, high));
    return true;
  });
}

bool jitter(Call& call) {
  struct Step {
    const char* keyword;
    Adjustment adjust;
    double neutral;
  };
  Step steps[] = {{"brightness", brighten, 1},
                  {"contrast", stretch_contrast, 1},
                  {"saturation", saturate, 1},
                  {"hue", turn_hue, 0}};
  // std::shuffle draws differently in each release of the C++ library. This is the engine's way.
  for (std::uint32_t i = 1; i < 4; ++i) {
    const std::uint32_t share = UINT32_MAX / (i + 1);
    std::uint32_t other;
    do other = call.engine->generator()() / share;
    while (other > i);
    std::swap(steps[i], steps[other]);
  }
  const Tensor& image = copied(call);
  for (const Step& step : steps) {
    const float most = finite_keyword(call, step.keyword);
    if (most > 0) step.adjust(image, step.neutral + uniform(call, -most, most));
  }
  return true;
}

bool light(Call& call) {
  const auto alpha = call.keywords.reals("alpha");
  require(!alpha || alpha->size() == 3, "alpha must have three elements");
  if (call.in[0].columns() == 1) copied(call);
  call.engine->run_stock(call);
  return true;
}

const Family family([]() -> Operators {
  return {
      adjusting("_image_random_brightness", brighten),
      adjusting("_image_random_contrast", stretch_contrast),
      adjusting("_image_random_saturation", saturate),
      adjusting("_image_random_hue", turn_hue),
      Operator("_image_random_color_jitter").in_place().replace(jitter),
      Operator("_image_adjust_lighting").in_place().wrap(light),
      Operator("_image_random_lighting").in_place().wrap(light),
  };
});

}  // namespace
}  // namespace extension
