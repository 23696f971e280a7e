// Each transform is one of four values, or of three or two, applied down and then across.
#include "nn/winograd_transforms.h"

#include <array>

#include "linalg/simd/transpose.h"
#include "runtime/prefetch.h"
#include "simd/vectors.h"

namespace kernels::winograd::ISA {
using namespace kernels::ISA;
namespace {

namespace lanes = batched_linalg::ISA;
using V = Vec<float>;
constexpr Index kBlock = kWidth<float>, kTaps = 9;

// Calls body(row, column, where that vector of channels starts in `images`, top, left), in the
// order of memory.
template <class Body>
INLINE void for_tiles(const Images& images, const Images& out, Span tiles, Span channels,
                      Body body) {
  const Index down = (out.height + 1) / 2, across = (out.width + 1) / 2;
  const Index area = images.height * images.width;
  const Index first_x = tiles.first % across, first_y = tiles.first / across % down;
  const Index first_image = tiles.first / across / down;
  Index inner = channels.first % images.block;
  for (Index column = 0, run; column < channels.count; column += run, inner = 0) {
    run = least(images.block - inner, channels.count - column);
    Index plane = (first_image * images.channels + channels.first + column - inner) * area + inner;
    for (Index row = 0, x = first_x, y = first_y; row < tiles.count; ++row) {
      for (Index i = 0; i < run; i += kBlock) body(row, column + i, plane + i, 2 * y, 2 * x);
      if (++x < across) continue;
      x = 0;
      if (++y < down) continue;
      y = 0;
      plane += images.channels * area;
    }
  }
}

// A square of pixels, with zeros outside the image.
template <Index kSide>
INLINE void load_square(const Images& images, Index plane, Index top, Index left,
                        V (&pixels)[kSide][kSide]) {
  const auto load = [&](Index i, Index j) INLINE_LAMBDA {
    return V::load_unaligned(images.data + plane +
                             ((top + i) * images.width + left + j) * images.block);
  };
  if (top >= 0 && left >= 0 && top + kSide <= images.height && left + kSide <= images.width) {
    UNROLL for (Index i = 0; i < kSide; ++i) {
      UNROLL for (Index j = 0; j < kSide; ++j) pixels[i][j] = load(i, j);
    }
    return;
  }
  UNROLL for (Index i = 0; i < kSide; ++i) {
    const bool has_row = size_t(top + i) < size_t(images.height);
    UNROLL for (Index j = 0; j < kSide; ++j) {
      pixels[i][j] = has_row && size_t(left + j) < size_t(images.width) ? load(i, j) : V(0.f);
    }
  }
}

// Calls put(i, j, value) for the square that `line` makes of `in`.
template <Index kOut, Index kIn, class Line, class Put>
INLINE void transform(const V (&in)[kIn][kIn], Line line, Put put) {
  V half_done[kOut][kIn];
  UNROLL for (Index j = 0; j < kIn; ++j) {
    V column[kIn];
    UNROLL for (Index i = 0; i < kIn; ++i) column[i] = in[i][j];
    const std::array<V, kOut> made = line(column);
    UNROLL for (Index i = 0; i < kOut; ++i) half_done[i][j] = made[i];
  }
  UNROLL for (Index i = 0; i < kOut; ++i) {
    const std::array<V, kOut> made = line(half_done[i]);
    UNROLL for (Index j = 0; j < kOut; ++j) put(i, j, made[j]);
  }
}

template <Index kIn, class Line>
INLINE void store_transformed(const V (&in)[kIn][kIn], Line line, Planes planes, Index row,
                              Index column) {
  float* const place = planes.data + row * planes.ld + column;
  transform<4>(in, line, [=](Index i, Index j, V value) INLINE_LAMBDA {
    value.store_unaligned(place + (4 * i + j) * planes.stride);
  });
}

INLINE void load_products(Planes planes, Index row, Index column, V (&products)[4][4]) {
  const float* const place = planes.data + row * planes.ld + column;
  UNROLL for (Index i = 0; i < kPlanes; ++i) {
    products[i / 4][i % 4] = V::load_unaligned(place + i * planes.stride);
  }
}

// The first two of these and the last two are each other's transposes.
constexpr auto kOfFilter = [](const V (&g)[3]) INLINE_LAMBDA {
  const V ends = (g[0] + g[2]) * 0.5f;
  return std::array{g[0], xsimd::fma(g[1], V(0.5f), ends), xsimd::fnma(g[1], V(0.5f), ends), g[2]};
};
constexpr auto kToFilter = [](const V (&m)[4]) INLINE_LAMBDA {
  const V middle = (m[1] + m[2]) * 0.5f;
  return std::array{m[0] + middle, (m[1] - m[2]) * 0.5f, middle + m[3]};
};
constexpr auto kOfGradient = [](const V (&y)[2]) INLINE_LAMBDA {
  return std::array{y[0], y[0] + y[1], y[0] - y[1], -y[1]};
};
constexpr auto kToResult = [](const V (&m)[4]) INLINE_LAMBDA {
  return std::array{m[0] + (m[1] + m[2]), (m[1] - m[2]) - m[3]};
};
constexpr auto kOfInput = [](const V (&d)[4]) INLINE_LAMBDA {
  return std::array{d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
};

// Finds whether any value that it is shown is not finite.
struct Witness {
  INLINE void see(V value) { zeros = xsimd::fma(value, V(0.f), zeros); }
  INLINE bool are_all_finite() const { return xsimd::all(zeros == 0.f); }

  V zeros = 0.f;
};

INLINE void prefetch_run(const float* values, Index count) {
  for (Index i = 0; i < count; i += 16) prefetch_ahead(values + i, 0);
}

// How many in channels' filters are transposed at once.
constexpr Index kGroup = 16;

void from_inputs(const Images& given, const Images& out, Span tiles, Span channels, Planes planes) {
  const Images in = given;
  const Index above = (out.height + 2 - in.height) / 2, before = (out.width + 2 - in.width) / 2;
  for_tiles(in, out, tiles, channels,
            [&](Index row, Index column, Index plane, Index top, Index left) INLINE_LAMBDA {
              V pixels[4][4];
              load_square(in, plane, top - above, left - before, pixels);
              store_transformed(pixels, kOfInput, planes, row, column);
            });
}

void from_gradients(const Images& given, Span tiles, Span channels, Planes planes) {
  const Images out = given;
  for_tiles(out, out, tiles, channels,
            [&](Index row, Index column, Index plane, Index top, Index left) INLINE_LAMBDA {
              V pixels[2][2];
              load_square(out, plane, top, left, pixels);
              store_transformed(pixels, kOfGradient, planes, row, column);
            });
}

bool to_results(Planes planes, const float* bias, Span tiles, Span channels, const Images& given) {
  const Images out = given;
  Witness witness;
  for_tiles(out, out, tiles, channels,
            [&](Index row, Index column, Index plane, Index top, Index left) INLINE_LAMBDA {
              V products[4][4];
              load_products(planes, row, column, products);
              const V shift = bias ? V::load_unaligned(bias + channels.first + column) : V(0.f);
              float* const corner = out.data + plane + (top * out.width + left) * out.block;
              transform<2>(products, kToResult, [&](Index i, Index j, V value) INLINE_LAMBDA {
                if (top + i == out.height || left + j == out.width) return;
                witness.see(value);
                (value + shift).store_unaligned(corner + (i * out.width + j) * out.block);
              });
            });
  return witness.are_all_finite();
}

bool from_filters(const Filters& given, Span in, Span out, Planes planes) {
  const Filters filters = given;
  const float* const first =
      filters.data + in.first * filters.in_stride + out.first * filters.out_stride;
  const lanes::Runs<float> runs(filters.out_stride, kBlock);
  V taps[kGroup * kTaps], filter[3][3], smallest(1.f);
  const auto store = [&](Index row, Index column) INLINE_LAMBDA {
    V least_tap = xsimd::abs(filter[0][0]);
    UNROLL for (Index i = 1; i < kTaps; ++i) least_tap =
        xsimd::min(least_tap, xsimd::abs(filter[i / 3][i % 3]));
    smallest = xsimd::min(smallest, least_tap);
    store_transformed(filter, kOfFilter, planes, row, column);
  };
  if (filters.is_reversed) {
    constexpr Index kLead = 4;
    for (Index row = 0; row < in.count; ++row) {
      const float* const values = first + row * filters.in_stride;
      if (row + kLead < in.count)
        prefetch_run(values + kLead * filters.in_stride, out.count * kTaps);
      for (Index column = 0; column < out.count; column += kBlock) {
        lanes::to_lanes(values + column * kTaps, runs, lanes::Fixed<kTaps>(), taps);
        UNROLL for (Index i = 0; i < kTaps; ++i) filter[i / 3][i % 3] = taps[kTaps - 1 - i];
        store(row, column);
      }
    }
    return xsimd::any(smallest == 0.f);
  }
  for (Index column = 0; column < out.count; column += kBlock) {
    for (Index group = 0; group < in.count; group += kGroup) {
      const Index rows = least(kGroup, in.count - group);
      const float* const values = first + column * filters.out_stride + group * kTaps;
      lanes::to_lanes(values, runs, rows * kTaps, taps);
      for (Index row = 0; row < rows; ++row) {
        if (row < kBlock)
          prefetch_run(values + row * filters.out_stride + kGroup * kTaps, kGroup * kTaps);
        UNROLL for (Index i = 0; i < kTaps; ++i) filter[i / 3][i % 3] = taps[row * kTaps + i];
        store(group + row, column);
      }
    }
  }
  return xsimd::any(smallest == 0.f);
}

bool to_filters(Planes planes, Span in, Span out, Index in_channels, float* weights) {
  const lanes::Runs<float> runs(in_channels * kTaps, kBlock);
  Witness witness;
  V taps[kGroup * kTaps];
  for (Index column = 0; column < out.count; column += kBlock) {
    for (Index group = 0; group < in.count; group += kGroup) {
      const Index rows = least(kGroup, in.count - group);
      for (Index row = 0; row < rows; ++row) {
        V products[4][4];
        load_products(planes, group + row, column, products);
        transform<3>(products, kToFilter, [&](Index i, Index j, V value) INLINE_LAMBDA {
          witness.see(taps[row * kTaps + 3 * i + j] = value);
        });
      }
      float* const first =
          weights + ((out.first + column) * in_channels + in.first + group) * kTaps;
      lanes::from_lanes(taps, rows * kTaps, first, runs);
    }
  }
  return witness.are_all_finite();
}

}  // namespace

extern const Transforms kTransforms{from_inputs, from_gradients, to_results, from_filters,
                                    to_filters};

}  // namespace kernels::winograd::ISA
