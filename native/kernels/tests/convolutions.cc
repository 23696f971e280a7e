// Winograd's convolutions beside plain sums. Small whole numbers make both exact.
#include <algorithm>
#include <cmath>
#include <random>

#include "check.h"
#include "nn/winograd.h"

namespace {

namespace winograd = kernels::winograd;
using Values = std::vector<float>;

Values whole_numbers(Index count) {
  static std::minstd_rand generator(1);
  Values values(count);
  for (float& value : values) value = int(generator() % 7) - 3;
  return values;
}

struct Batch {
  Batch(Index count, Index channels, Index height, Index width, bool channels_last)
      : values(whole_numbers(count * channels * height * width)),
        shape{nullptr, count, channels,
              height,  width, channels_last ? channels : winograd::channel_block()} {}

  winograd::Images on(Values& memory) const {
    return {memory.data(), shape.count, shape.channels, shape.height, shape.width, shape.block};
  }
  Index place(Index image, Index channel, Index y, Index x) const {
    const Index block = shape.block;
    const Index plane = (image * shape.channels + channel) / block;
    return ((plane * shape.height + y) * shape.width + x) * block + channel % block;
  }

  Values values;
  winograd::Images shape;
};

void test(Index count, Index ins, Index outs, Index height, Index width, Index above, Index before,
          bool last_in, bool last_out) {
  describe("convolution", sizeof(float), {count, ins, outs, height, width, above, before});
  Batch in(count, ins, height, width, last_in);
  Batch heads(count, outs, height + 2 * above - 2, width + 2 * before - 2, last_out);
  Values weights = whole_numbers(outs * ins * 9), bias = whole_numbers(outs);
  std::replace(weights.begin(), weights.end(), 0.f, 1.f);
  std::fill_n(weights.begin(), 9, 0);
  Values result(heads.values.size()), of_in(in.values.size()), of_weights(weights.size());
  const Index pixels = heads.shape.height * heads.shape.width;
  for (Index item = 0; item < count * outs * pixels; ++item) {
    const Index image = item / pixels / outs, out = item / pixels % outs;
    const Index top = item % pixels / heads.shape.width, left = item % heads.shape.width;
    const Index to = heads.place(image, out, top, left);
    result[to] = bias[out];
    for (Index tap = 0; tap < 9; ++tap) {
      const Index y = top + tap / 3 - above, x = left + tap % 3 - before;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      for (Index channel = 0; channel < ins; ++channel) {
        const Index from = in.place(image, channel, y, x), by = (out * ins + channel) * 9 + tap;
        result[to] += weights[by] * in.values[from];
        of_in[from] += weights[by] * heads.values[to];
        of_weights[by] += in.values[from] * heads.values[to];
      }
    }
  }

  const winograd::Images data = in.on(in.values), gradient = heads.on(heads.values);
  Values found(result.size(), NAN), found_of_in(of_in.size(), NAN),
      found_of_weights(weights.size());
  CHECK(winograd::convolve(data, weights.data(), bias.data(), heads.on(found)));
  CHECK(found == result);
  CHECK(winograd::gradient_of_input(in.on(found_of_in), weights.data(), gradient));
  CHECK(found_of_in == of_in);
  CHECK(winograd::gradient_of_weights(data, found_of_weights.data(), gradient));
  CHECK(found_of_weights == of_weights);

  Values mask = weights;
  std::fill_n(mask.end() - 3, 3, 0);
  CHECK(!winograd::convolve(data, mask.data(), nullptr, heads.on(found)));
  CHECK(!winograd::gradient_of_input(in.on(found_of_in), mask.data(), gradient));

  in.values.back() = INFINITY;
  CHECK(!winograd::convolve(data, weights.data(), nullptr, heads.on(found)));
  CHECK(!winograd::gradient_of_weights(data, found_of_weights.data(), gradient));
}

}  // namespace

void test_convolutions() {
  test(1, 16, 16, 1, 1, 1, 1, false, false);
  for (const bool last_in : {false, true}) {
    test(2, 80, 32, 3, 4, 1, 0, last_in, !last_in);
    test(1, 32, 80, 5, 2, 0, 3, last_in, last_in);
  }
  test(3, 32, 16, 17, 21, 1, 1, true, false);
}
