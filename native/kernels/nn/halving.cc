#include "nn/halving.h"

#include <cstring>

#include "runtime/parallel.h"

namespace kernels {
namespace {

constexpr Index kLanes = 4;
using Floats [[gnu::vector_size(kLanes * sizeof(float))]] = float;
using Mask = decltype(Floats() < Floats());

Mask beats(Floats later, Floats earlier) { return ~(later <= earlier) & (earlier == earlier); }
Floats larger(Floats earlier, Floats later) { return beats(later, earlier) ? later : earlier; }

// Calls visit(the first result's place, its window's, how many there are, their corners).
template <class Visit>
void for_windows(Index lines, Index width, const float* data, const Visit& visit) {
  const auto some = [&](Index line, Index x, Index count) __attribute__((always_inline)) {
    const Index first = 4 * line * width + 2 * x;
    Floats corners[4];
#pragma GCC unroll 2
    for (int y = 0; y < 2; ++y) {
      Floats pairs[2] = {};
      std::memcpy(pairs, data + first + 2 * y * width, 2 * count * sizeof(float));
      corners[2 * y] = __builtin_shufflevector(pairs[0], pairs[1], 0, 2, 4, 6);
      corners[2 * y + 1] = __builtin_shufflevector(pairs[0], pairs[1], 1, 3, 5, 7);
    }
    visit(line * width + x, first, count, corners);
  };
  parallel_for(lines, 4 * width, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      Index x = 0;
      for (; x + kLanes <= width; x += kLanes) some(line, x, kLanes);
      for (; x < width; ++x) some(line, x, 1);
    }
  });
}

}  // namespace

void halve_by_maxima(Index lines, Index width, const float* data, float* result) {
  for_windows(
      lines, width, data,
      [=](Index place, Index, Index count, const Floats* corners) __attribute__((always_inline)) {
        const Floats most = larger(larger(corners[0], corners[1]), larger(corners[2], corners[3]));
        std::memcpy(result + place, &most, count * sizeof(float));
      });
}

void spread_to_maxima(Index lines, Index width, const float* data, const float* gradient,
                      float* for_data) {
  for_windows(lines, width, data,
              [=](Index place, Index first, Index count,
                  const Floats* corners) __attribute__((always_inline)) {
                Floats whole = {};
                std::memcpy(&whole, gradient + place, count * sizeof(float));
                const Mask is_below =
                    beats(larger(corners[2], corners[3]), larger(corners[0], corners[1]));
#pragma GCC unroll 2
                for (int y = 0; y < 2; ++y) {
                  const Floats none = {}, share = (y ? is_below : ~is_below) ? whole : none;
                  const Mask is_right = beats(corners[2 * y + 1], corners[2 * y]);
                  const Floats left = is_right ? none : share, right = is_right ? share : none;
                  const Floats pairs[] = {__builtin_shufflevector(left, right, 0, 4, 1, 5),
                                          __builtin_shufflevector(left, right, 2, 6, 3, 7)};
                  std::memcpy(for_data + first + 2 * y * width, pairs, 2 * count * sizeof(float));
                }
              });
}

}  // namespace kernels
