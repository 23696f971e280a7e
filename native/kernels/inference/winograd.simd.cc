// Winograd's F(2x2, 3x3) on filters that are transformed once.
#include <algorithm>
#include <atomic>

#include "inference/finishing.h"
#include "inference/layers.h"
#include "runtime/buffer.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

constexpr Index kPlanes = 16;

struct Tile {
  Tile(const Grid& out, Index number) {
    const Index across = pieces(out.size[2], 2), down = pieces(out.size[1], 2);
    x = number % across * 2, y = number / across % down * 2, member = number / (across * down);
  }
  Index member, y, x;
};

// Plane i of the tile goes to planes[i * apart], as a row of channels.
void transform_input(const Convolution& layer, Rows in, Tile tile, const float* zeros,
                     float* planes, Index apart) {
  const Index height = layer.in.size[1], width = layer.in.size[2];
  const float* pixels[4][4];
  UNROLL for (Index i = 0; i < 16; ++i) {
    const Index y = tile.y + i / 4 - layer.window.pad[1], x = tile.x + i % 4 - layer.window.pad[2];
    const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
    pixels[i / 4][i % 4] = is_inside ? in.at((tile.member * height + y) * width + x) : zeros;
  }
  for (Index channel = 0; channel < layer.inputs; channel += kLanes) {
    Floats mixed[4][4];
    UNROLL for (Index y = 0; y < 4; ++y) {
      Floats d[4];
      UNROLL for (Index x = 0; x < 4; ++x) {
        d[x] = load_some(pixels[y][x] + channel, layer.inputs - channel);
      }
      mixed[0][y] = d[0] - d[2], mixed[1][y] = d[1] + d[2];
      mixed[2][y] = d[2] - d[1], mixed[3][y] = d[1] - d[3];
    }
    UNROLL for (Index x = 0; x < 4; ++x) {
      const Floats* d = mixed[x];
      const Floats column[] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
      UNROLL for (Index y = 0; y < 4; ++y) {
        column[y].store_unaligned(planes + (4 * y + x) * apart + channel);
      }
    }
  }
}

// Returns whether the sums were finite.
bool finish_tile(const Grid& out, Tile tile, const float* planes, Index apart, const Finish& finish,
                 Index channel, Index columns) {
  const Index row = (tile.member * out.size[1] + tile.y) * out.size[2] + tile.x;
  const Index down = least(2, out.size[1] - tile.y), across = least(2, out.size[2] - tile.x);
  Floats check(0);
  for (Index j = 0; j < columns; j += kLanes) {
    Floats mixed[2][4];
    UNROLL for (Index x = 0; x < 4; ++x) {
      Floats m[4];
      UNROLL for (Index y = 0; y < 4; ++y) {
        m[y] = Floats::load_unaligned(planes + (4 * y + x) * apart + j);
      }
      mixed[0][x] = m[0] + m[1] + m[2], mixed[1][x] = m[1] - m[2] - m[3];
    }
    const Finisher finisher(finish, channel + j, columns - j);
    UNROLL for (Index y = 0; y < 2; ++y) {
      const Floats* m = mixed[y];
      const Floats sums[] = {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
      UNROLL for (Index x = 0; x < 2; ++x) {
        check = xsimd::fma(sums[x], Floats(0), check);
        if (y < down && x < across) finisher(row + y * out.size[2] + x, sums[x]);
      }
    }
  }
  for (Index y = 0; y < down; ++y) {
    apply_curve(finish, row + y * out.size[2], across, channel, columns);
  }
  return xsimd::all(check == check);
}

}  // namespace

template <Isa isa>
Index Winograd<isa>::packed_size(const Convolution& layer) {
  return Strips(layer.outputs).vectors * kLanes * layer.inputs * kPlanes;
}

// By strip, plane and input channel.
template <Isa isa>
void Winograd<isa>::pack(const Convolution& layer, const float* weights, float* packed) {
  const Strips strips(layer.outputs);
  const auto spread = [](const Floats* g, Index step, Floats* u, Index apart) INLINE_LAMBDA {
    const Floats ends = g[0] + g[2 * step];
    u[0] = g[0], u[3 * apart] = g[2 * step];
    u[apart] = (ends + g[step]) * 0.5f, u[2 * apart] = (ends - g[step]) * 0.5f;
  };
  parallel_for(strips.count, kPlanes * layer.inputs * kLanes, [&](Index begin, Index end) {
    for (Index strip = begin; strip < end; ++strip) {
      const Index width = strips.width(strip), first = strips.first(strip);
      float* target = packed + first * layer.inputs * kPlanes;
      for (Index input = 0; input < layer.inputs; ++input) {
        for (Index j = 0; j < width; j += kLanes) {
          Floats taps[9] = {0, 0, 0, 0, 0, 0, 0, 0, 0}, half[12], whole[kPlanes];
          for (Index lane = 0; lane < least(kLanes, layer.outputs - first - j); ++lane) {
            const float* filter = weights + ((first + j + lane) * layer.inputs + input) * 9;
            UNROLL for (Index i = 0; i < 9; ++i) reinterpret_cast<float*>(taps + i)[lane] =
                filter[i];
          }
          UNROLL for (Index x = 0; x < 3; ++x) spread(taps + x, 3, half + x, 3);
          UNROLL for (Index y = 0; y < 4; ++y) spread(half + 3 * y, 1, whole + 4 * y, 1);
          UNROLL for (Index i = 0; i < kPlanes; ++i) {
            whole[i].store_unaligned(target + (i * layer.inputs + input) * width + j);
          }
        }
      }
    }
  });
}

template <Isa isa>
bool Winograd<isa>::run(const Convolution& layer, Rows in, const float* packed,
                        const Finish& finish) {
  const Strips strips(layer.outputs);
  const Index tiles = layer.out.count * pieces(layer.out.size[1], 2) * pieces(layer.out.size[2], 2);
  // Enough to repay reading the filters, and as few as stay in the cache beside them.
  constexpr Index kMostTiles = 54;
  const Index most = layer.inputs * layer.outputs <= 64 * 128 ? 24 : kMostTiles;
  const Index threads = available_threads();
  // With few tiles the threads share out the filters, and each transforms all the tiles.
  const Index parts = tiles <= most || 2 * tiles < layer.outputs ? least(threads, strips.count) : 1;
  const Index sharers = pieces(threads, parts);
  const Index groups = least(tiles, pieces(tiles, most * sharers) * sharers);
  const Index length = pieces(layer.inputs, kLanes) * kLanes, group_size = pieces(tiles, groups);
  // The spare cache line keeps the planes from sharing the caches' sets.
  const Index input_plane = group_size * length + kWidest;
  const Index sum_plane = group_size * Strips::kMostVectors * kLanes + kWidest;
  std::atomic<bool> is_finite{true};
  const Index cost = kPlanes * group_size * layer.inputs * layer.outputs / parts / 32;
  parallel_for(groups * parts, cost, [&](Index begin, Index end) {
    Buffer scratch;
    float* inputs = scratch.reserve<float>(kPlanes * (input_plane + sum_plane) + length);
    float *sums = inputs + kPlanes * input_plane, *zeros = sums + kPlanes * sum_plane;
    std::fill_n(zeros, length, 0.f);
    for (Index item = begin; item < end; ++item) {
      const Index group = item % groups, part = item / groups;
      const Index first = group * tiles / groups, count = (group + 1) * tiles / groups - first;
      const float* rows[kMostTiles];
      for (Index i = 0; i < count; ++i) {
        rows[i] = inputs + i * length;
        transform_input(layer, in, {layer.out, first + i}, zeros, inputs + i * length, input_plane);
      }
      for (Index strip = part * strips.count / parts; strip < (part + 1) * strips.count / parts;
           ++strip) {
        const Index width = strips.width(strip), channel = strips.first(strip);
        for (Index plane = 0; plane < kPlanes; ++plane) {
          const Index offset = plane * input_plane;
          const float* filters = packed + (channel * kPlanes + plane * width) * layer.inputs;
          multiply_strip({rows, count, &offset, 1, layer.inputs, filters, width},
                         sums + plane * sum_plane);
        }
        for (Index i = 0; i < count; ++i) {
          if (!finish_tile(layer.out, {layer.out, first + i}, sums + i * width, sum_plane, finish,
                           channel, strips.used(strip))) {
            is_finite = false;
          }
        }
      }
    }
  });
  return is_finite;
}

template struct Winograd<kIsa>;

}  // namespace kernels::inference
