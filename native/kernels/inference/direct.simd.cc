// A convolution as a product whose left factor is never gathered: with the channels last, each line
// of a window is a run of neighbouring values.
#include <algorithm>

#include "inference/finishing.h"
#include "inference/layers.h"
#include "runtime/buffer.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

// Gives `grid` its padding, in `buffer`.
Rows padded(const Convolution& layer, Rows in, Grid& grid, Buffer& buffer) {
  const Index *pad = layer.window.pad, channels = layer.groups * layer.inputs;
  if (pad[0] + pad[1] + pad[2] == 0) return in;
  const Grid given = grid;
  for (int axis = 0; axis < 3; ++axis) grid.size[axis] += 2 * pad[axis];
  const Rows result{buffer.reserve<float>(grid.pixels() * channels), channels};
  const Index width = grid.size[2];
  parallel_for(grid.pixels() / width, width * channels, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      const Index y = line % grid.size[1] - pad[1], z = line / grid.size[1] % grid.size[0] - pad[0];
      float* target = result.at(line * width);
      if (y < 0 || y >= given.size[1] || z < 0 || z >= given.size[0]) {
        std::fill_n(target, width * channels, layer.padding);
        continue;
      }
      const Index member = line / (grid.size[0] * grid.size[1]), length = given.size[2];
      const float* source = in.at(((member * given.size[0] + z) * given.size[1] + y) * length);
      target = std::fill_n(target, pad[2] * channels, layer.padding);
      const Index run = in.stride == channels ? length : 1;
      for (Index x = 0; x < length; x += run) {
        target = std::copy_n(source + x * in.stride, run * channels, target);
      }
      std::fill_n(target, pad[2] * channels, layer.padding);
    }
  });
  return result;
}

// The first value of the window of each of these results.
void find_windows(const Convolution& layer, const Grid& grid, Rows in, Index first, Index count,
                  const float** starts) {
  const Index *size = layer.out.size, *stride = layer.window.stride;
  for (Index line = first / size[2], x = first % size[2]; count > 0; ++line, x = 0) {
    const Index y = line % size[1], plane = line / size[1];
    const Index z = plane / size[0] * grid.size[0] + plane % size[0] * stride[0];
    const Index start = (z * grid.size[1] + y * stride[1]) * grid.size[2];
    const Index taken = least(size[2] - x, count), step = stride[2] * in.stride;
    const float* window = in.at(start) + x * step;
    for (Index i = 0; i < taken; ++i, window += step) starts[i] = window;
    starts += taken, count -= taken;
  }
}

}  // namespace

template <Isa isa>
Index Direct<isa>::packed_size(const Convolution& layer) {
  return layer.groups * Strips(layer.outputs).vectors * kLanes * layer.inputs * layer.window.taps();
}

template <Isa isa>
void Direct<isa>::pack(const Convolution& layer, const float* weights, float* packed) {
  const Strips strips(layer.outputs);
  const Index taps = layer.window.taps(), terms = taps * layer.inputs;
  parallel_for(layer.groups * strips.count, terms * strips.width(0), [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      const Index group = item / strips.count, strip = item % strips.count;
      const Index width = strips.width(strip), used = strips.used(strip);
      const float* source = weights + (group * layer.outputs + strips.first(strip)) * terms;
      float* target = packed + (group * strips.vectors * kLanes + strips.first(strip)) * terms;
      for (Index j = 0; j < width; j += kLanes) {
        for (Index first = 0, tap = 0, input = 0; first < terms; first += kLanes) {
          Floats square[kLanes];
          UNROLL for (Index i = 0; i < kLanes; ++i) {
            const float* values = source + (j + i) * terms + first;
            square[i] = j + i < used ? load_some(values, terms - first) : 0;
            prefetch_ahead(values, kLanes * terms * sizeof(float));
          }
          xsimd::transpose(square, square + kLanes);
          for (Index k = 0; k < least(kLanes, terms - first); ++k) {
            square[k].store_unaligned(target + (tap * layer.inputs + input) * width + j);
            if (++tap == taps) tap = 0, ++input;
          }
        }
      }
    }
  });
}

template <Isa isa>
void Direct<isa>::run(const Convolution& layer, Rows in, const float* packed,
                      const Finish& finish) {
  Buffer buffer;
  Grid grid = layer.in;
  const Window& window = layer.window;
  in = padded(layer, in, grid, buffer);
  const Index joined = in.stride == layer.inputs && window.dilation[2] == 1 ? window.kernel[2] : 1;
  std::vector<Index> offsets;
  for (Index tap = 0; tap < window.taps(); tap += joined) {
    const Index x = tap % window.kernel[2] * window.dilation[2], line = tap / window.kernel[2];
    const Index y = line % window.kernel[1] * window.dilation[1];
    const Index z = line / window.kernel[1] * window.dilation[0];
    offsets.push_back(((z * grid.size[1] + y) * grid.size[2] + x) * in.stride);
  }

  const Strips strips(layer.outputs);
  const Index rows = layer.out.pixels(), terms = window.taps() * layer.inputs;
  // Each thread keeps to its own part of whichever factor is larger.
  const bool by_rows = rows * window.stride[1] * window.stride[2] > layer.outputs * window.taps();
  constexpr Index kGranule = 6, kFewRows = 96;
  const Index threads = available_threads(), granules = pieces(rows, kGranule);
  Index blocks = pieces(granules, (by_rows ? kFewRows : kMostRowsAtOnce) / kGranule);
  if (by_rows || strips.count % threads != 0) {
    blocks = least(granules, pieces(blocks, threads) * threads);
  }
  // A product waits about as long for its weights as it takes for a few rows.
  const Index cost = layer.groups * (rows / blocks + 4) * terms * strips.width(0) / 32;
  parallel_for(blocks * strips.count, cost, [&](Index begin, Index end) {
    const float* starts[kMostRowsAtOnce];
    for (Index item = begin, found = -1; item < end; ++item) {
      const Index block = by_rows ? item / strips.count : item % blocks;
      const Index strip = by_rows ? item % strips.count : item / blocks;
      const Index first = block * granules / blocks * kGranule;
      const Index count = least(rows, (block + 1) * granules / blocks * kGranule) - first;
      if (std::exchange(found, block) != block) find_windows(layer, grid, in, first, count, starts);
      for (Index group = 0; group < layer.groups; ++group) {
        const Index column = strips.first(strip);
        multiply_strip({starts, count, offsets.data(), Index(offsets.size()), joined * layer.inputs,
                        packed + (group * strips.vectors * kLanes + column) * terms,
                        strips.width(strip), group * layer.inputs, layer.has_bytes},
                       finish, first, group * layer.outputs + column, strips.used(strip));
      }
    }
  });
}

template struct Direct<kIsa>;

}  // namespace kernels::inference
