// A product gives each input pixel's share of every tap, and the shares are then added up.
#include <algorithm>

#include "inference/finishing.h"
#include "inference/layers.h"
#include "runtime/buffer.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

// For each result along an axis, the places of its shares.
using Sources = std::vector<std::vector<Index>>;

Sources sources_along(const Convolution& layer, int axis, Index tap_step, Index input_step) {
  const Window& window = layer.window;
  Sources sources(layer.out.size[axis]);
  for (Index input = 0; input < layer.in.size[axis]; ++input) {
    for (Index tap = 0; tap < window.kernel[axis]; ++tap) {
      const Index place =
          input * window.stride[axis] + tap * window.dilation[axis] - window.pad[axis];
      if (place < 0 || place >= layer.out.size[axis]) continue;
      sources[place].push_back(input * input_step + tap * tap_step);
    }
  }
  return sources;
}

// One line of results. Its shares lie at each sum of a start and a source.
void overlay(const std::vector<const float*>& starts, const Sources& across, Index channels,
             const Finish& finish, Index first_row) {
  for (Index channel = 0; channel < channels; channel += kLanes) {
    const Finisher finisher(finish, channel, channels - channel);
    for (size_t x = 0; x < across.size(); ++x) {
      Floats sum(0);
      for (const float* start : starts) {
        for (const Index at : across[x]) sum += load_some(start + at + channel, channels - channel);
      }
      finisher(first_row + x, sum);
    }
  }
  apply_curve(finish, first_row, across.size(), 0, channels);
}

}  // namespace

template <Isa isa>
Index Transposed<isa>::packed_size(const Convolution& layer) {
  return Strips(layer.window.taps() * layer.outputs).vectors * kLanes * layer.inputs;
}

// As Direct packs a dense layer that has a column for each tap and output.
template <Isa isa>
void Transposed<isa>::pack(const Convolution& layer, const float* weights, float* packed) {
  const Index taps = layer.window.taps();
  const Strips strips(taps * layer.outputs);
  std::vector<Index> places(strips.columns);
  for (Index j = 0; j < strips.columns; ++j)
    places[j] = j % layer.outputs * taps + j / layer.outputs;
  parallel_for(layer.inputs, 4 * strips.columns, [&](Index begin, Index end) {
    for (Index input = begin; input < end; ++input) {
      const float* source = weights + input * strips.columns;
      for (Index strip = 0; strip < strips.count; ++strip) {
        const Index first = strips.first(strip), width = strips.width(strip);
        const Index used = strips.used(strip);
        float* target = packed + first * layer.inputs + input * width;
        for (Index j = 0; j < used; ++j) target[j] = source[places[first + j]];
        std::fill(target + used, target + width, 0.f);
      }
    }
  });
}

template <Isa isa>
void Transposed<isa>::run(const Convolution& layer, Rows in, const float* packed,
                          const Finish& finish) {
  const Index columns = layer.window.taps() * layer.outputs, *out = layer.out.size;
  Sources sources[3];
  for (Index axis = 2, tap_step = layer.outputs, input_step = columns; axis >= 0; --axis) {
    sources[axis] = sources_along(layer, axis, tap_step, input_step);
    tap_step *= layer.window.kernel[axis], input_step *= layer.in.size[axis];
  }
  // A slice is a line of an image, or a plane of a volume. They count on from image to image.
  const int axis = layer.in.size[0] * out[0] > 1 ? 0 : 1;
  const Index depth = layer.in.size[axis], slices = layer.in.count * out[axis];
  const Index area = layer.in.pixels() / (layer.in.count * depth), lines = out[0] * out[1];
  // A band keeps its shares in a cache, yet repays reading the weights and the slices at its edges.
  constexpr Index kFewestPixels = 96, kReachesPerBand = 8;
  const Index reach = layer.window.kernel[axis] * layer.window.dilation[axis];
  const Index band = out[axis] > 2 * kReachesPerBand * reach && area >= kFewestPixels
                         ? kReachesPerBand * reach
                         : out[axis] * pieces(kFewestPixels, depth * area);
  const auto compute = [&](Index begin, Index end) {
    Buffer scratch;
    std::vector<float> factors;
    for (Index first = begin; first < end; first += band) {
      const Index last = least(end, first + band);
      Index lowest = layer.in.count * depth, highest = -1;
      for (Index slice = first; slice < last; ++slice) {
        for (const Index place : sources[axis][slice % out[axis]]) {
          const Index read = slice / out[axis] * depth + place / (area * columns);
          lowest = least(lowest, read), highest = std::max(highest, read);
        }
      }
      const Grid pixels{1, {1, 1, std::max<Index>(0, highest + 1 - lowest) * area}};
      const Rows shares{scratch.reserve<float>(pixels.pixels() * columns), columns};
      if (highest >= 0) {
        Direct<isa>::run({pixels, pixels, kOnePixel, layer.inputs, columns},
                         {in.at(lowest * area), in.stride}, packed,
                         plain_finish(shares, columns, factors));
      }
      const Index top = first * lines / out[axis], count = last * lines / out[axis] - top;
      parallel_for(count, 4 * out[2] * layer.outputs, [&](Index from, Index to) {
        std::vector<const float*> starts;
        for (Index line = top + from; line < top + to; ++line, starts.clear()) {
          for (const Index z : sources[0][line % lines / out[1]]) {
            for (const Index y : sources[1][line % out[1]]) {
              starts.push_back(
                  shares.at(0, (line / lines * depth - lowest) * area * columns + z + y));
            }
          }
          overlay(starts, sources[2], layer.outputs, finish, line * out[2]);
        }
      });
    }
  };
  if (slices < 4 * band * available_threads()) return compute(0, slices);
  parallel_for(slices, area * columns * (1 + layer.inputs / 32), band, compute);
}

template struct Transposed<kIsa>;

}  // namespace kernels::inference
