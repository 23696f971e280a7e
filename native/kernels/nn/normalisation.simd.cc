#include "nn/normalisation.h"

#include <algorithm>
#include <cmath>

#include "nn/column_sums.h"
#include "runtime/buffer.h"
#include "simd/reduce.h"

namespace kernels {
using namespace ISA;
namespace {

constexpr Index kCost = 4;
// Strided lines are taken this many at a time, so that each step along them is contiguous.
constexpr Index kTile = 128;

struct Tile {
  Index number, offset, first_line, width;
};

Index count_tiles(const Lines& p) { return p.outer * ((p.inner + kTile - 1) / kTile); }

template <class Body>
void for_tiles(const Lines& p, Body body) {
  const Index each = (p.inner + kTile - 1) / kTile;
  parallel_for(p.outer * each, kCost * p.length * least(kTile, p.inner),
               [&](Index begin, Index end) {
                 for (Index item = begin; item < end; ++item) {
                   const Index outer = item / each, left = item % each * kTile;
                   body(Tile{item, outer * p.length * p.inner + left, outer * p.inner + left,
                             least(kTile, p.inner - left)});
                 }
               });
}

// Sums each line of a tile, where add(place, sums) adds the terms at one place.
template <class T, class Add>
void sum_lines(Index length, T* totals, Add add) {
  constexpr Index kRun = 32;
  double exact[kTile] = {};
  for (Index first = 0; first < length; first += kRun) {
    std::fill_n(totals, kTile, T(0));
    for (Index i = first; i < least(length, first + kRun); ++i) add(i, totals);
    for (Index j = 0; j < kTile; ++j) exact[j] += totals[j];
  }
  std::copy_n(exact, kTile, totals);
}

template <class T>
T sum_of(Index size, const T* values) {
  return sum_row<T>(size, [](Vec<T> value) { return value; }, values);
}

template <class T>
T dot(Index size, const T* a, const T* b) {
  return sum_row<T>(size, [](Vec<T> u, Vec<T> v) { return u * v; }, a, b);
}

template <class T>
void dot_lines(const Lines& p, const Tile& tile, const T* a, const T* b, T* dots) {
  using V = Vec<T>;
  sum_lines(p.length, dots, [&](Index i, T* sums) {
    const Index at = tile.offset + i * p.inner;
    map_row(tile.width, sums, [](V sum, V u, V v) { return sum + u * v; }, sums, a + at, b + at);
  });
}

template <class T>
void standardise_rows(const Lines& p, const T* in, const T* gamma, const T* beta, T* out, T* mean,
                      T* variance) {
  using V = Vec<T>;
  parallel_for(p.outer, kCost * p.length, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* x = in + row * p.length;
      T* y = out + row * p.length;
      const V centre = mean[row] = sum_row<T>(p.length, [](V v) { return v; }, x) / p.length;
      const auto square = [=](V v) { return (v - centre) * (v - centre); };
      variance[row] = sum_row<T>(p.length, square, x) / p.length;
      const V factor = 1 / std::sqrt(variance[row] + T(p.epsilon));
      const auto result = [=](V v, V g, V b) { return (v - centre) * factor * g + b; };
      if (p.groups == 0) {
        map_row(p.length, y, result, x, gamma, beta);
      } else {
        const V g = gamma[row % p.groups], b = beta[row % p.groups];
        map_row(p.length, y, [=](V v) { return result(v, g, b); }, x);
      }
    }
  });
}

template <class T>
void standardise_tile(const Lines& p, const Tile& tile, const T* in, const T* gamma, const T* beta,
                      T* out, T* mean, T* variance) {
  using V = Vec<T>;
  const T* x = in + tile.offset;
  T centre[kTile], factor[kTile];
  sum_lines(p.length, centre, [&](Index i, T* sums) {
    map_row(tile.width, sums, [](V sum, V v) { return sum + v; }, sums, x + i * p.inner);
  });
  for (Index j = 0; j < tile.width; ++j) mean[tile.first_line + j] = centre[j] /= p.length;
  sum_lines(p.length, factor, [&](Index i, T* sums) {
    const auto add_square = [](V sum, V v, V c) { return sum + (v - c) * (v - c); };
    map_row(tile.width, sums, add_square, sums, x + i * p.inner, centre);
  });
  for (Index j = 0; j < tile.width; ++j) {
    variance[tile.first_line + j] = factor[j] /= p.length;
    factor[j] = 1 / std::sqrt(factor[j] + T(p.epsilon));
  }
  for (Index i = 0; i < p.length; ++i) {
    const V g = gamma[i], b = beta[i];
    const auto result = [=](V v, V c, V f) { return (v - c) * f * g + b; };
    map_row(tile.width, out + tile.offset + i * p.inner, result, x + i * p.inner, centre, factor);
  }
}

// With z for the standardised input and w = gradient * gamma, the input's gradient is
// (w - mean(w) - z * mean(w * z)) / deviation. Each item of work has its own row of partial sums
// for gamma and beta.
template <class T>
struct Backward {
  using V = Vec<T>;

  void grouped_row(Index row) const {
    const T *dy = gradient + row * p.length, *x = in + row * p.length;
    const V centre = mean[row], factor = 1 / deviation[row];
    beta_sums[row] = sum_of(p.length, dy);
    gamma_sums[row] =
        sum_row<T>(p.length, [=](V d, V v) { return d * ((v - centre) * factor); }, dy, x);
    if (!out) return;
    const V shift = beta_sums[row] / p.length, tilt = gamma_sums[row] / p.length;
    const V scale = factor * gamma[row % p.groups];
    const auto result = [=](V d, V v) {
      return (d - shift - (v - centre) * factor * tilt) * scale;
    };
    map_row(p.length, out + row * p.length, result, dy, x);
  }

  void band_of_rows(Index band, Index height) const {
    T *for_gamma = gamma_sums + band * p.length, *for_beta = beta_sums + band * p.length;
    std::fill_n(for_gamma, p.length, T(0));
    std::fill_n(for_beta, p.length, T(0));
    for (Index row = band * height; row < least(p.outer, (band + 1) * height); ++row) {
      const T *dy = gradient + row * p.length, *x = in + row * p.length;
      const V centre = mean[row], factor = 1 / deviation[row];
      const auto z = [=](V v) { return (v - centre) * factor; };
      map_row(
          p.length, for_gamma, [=](V sum, V d, V v) { return sum + d * z(v); }, for_gamma, dy, x);
      map_row(p.length, for_beta, [](V sum, V d) { return sum + d; }, for_beta, dy);
      if (!out) continue;
      const V shift = dot(p.length, dy, gamma) / p.length;
      const auto w_z = [=](V d, V g, V v) { return d * g * z(v); };
      const V tilt = T(sum_row<T>(p.length, w_z, dy, gamma, x) / p.length);
      const auto result = [=](V d, V g, V v) { return (d * g - shift - z(v) * tilt) * factor; };
      map_row(p.length, out + row * p.length, result, dy, gamma, x);
    }
  }

  void tile_of_lines(const Tile& tile) const {
    const T *dy = gradient + tile.offset, *x = in + tile.offset, *centre = mean + tile.first_line;
    T factor[kTile], shift[kTile], tilt[kTile], dy_z[kTile];
    for (Index j = 0; j < tile.width; ++j) factor[j] = 1 / deviation[tile.first_line + j];
    const auto add_weighted = [&](Index i, const T* terms, T* sums) {
      const V g = gamma[i] / p.length;
      map_row(tile.width, sums, [=](V sum, V term) { return sum + term * g; }, sums, terms);
      return sum_of(tile.width, terms);
    };
    sum_lines(p.length, shift, [&](Index i, T* sums) {
      beta_sums[tile.number * p.length + i] = add_weighted(i, dy + i * p.inner, sums);
    });
    sum_lines(p.length, tilt, [&](Index i, T* sums) {
      const auto term = [](V d, V v, V c, V f) { return d * ((v - c) * f); };
      map_row(tile.width, dy_z, term, dy + i * p.inner, x + i * p.inner, centre, factor);
      gamma_sums[tile.number * p.length + i] = add_weighted(i, dy_z, sums);
    });
    for (Index i = 0; out && i < p.length; ++i) {
      const V g = gamma[i];
      const auto result = [=](V d, V v, V c, V f, V s, V t) {
        return (d * g - s - (v - c) * f * t) * f;
      };
      map_row(tile.width, out + tile.offset + i * p.inner, result, dy + i * p.inner,
              x + i * p.inner, centre, factor, shift, tilt);
    }
  }

  const Lines& p;
  const T *gradient, *in, *gamma, *mean, *deviation;
  T *out, *gamma_sums, *beta_sums;
};

}  // namespace

template <Isa isa, class T>
void Normalisation<isa, T>::standardise(const Lines& p, const T* in, const T* gamma, const T* beta,
                                        T* out, T* mean, T* variance) {
  if (p.inner == 1) return standardise_rows(p, in, gamma, beta, out, mean, variance);
  for_tiles(p, [&](const Tile& tile) {
    standardise_tile(p, tile, in, gamma, beta, out, mean, variance);
  });
}

template <Isa isa, class T>
void Normalisation<isa, T>::standardise_backward(const Lines& p, const T* gradient, const T* in,
                                                 const T* gamma, const T* mean, const T* deviation,
                                                 T* out, T* gamma_gradient, T* beta_gradient) {
  const Index height = std::clamp<Index>(p.outer / 16, 4, 64);
  const Index columns = p.groups ? p.groups : p.length;
  const Index rows = p.groups       ? p.outer / p.groups
                     : p.inner == 1 ? (p.outer + height - 1) / height
                                    : count_tiles(p);
  Buffer buffer;
  T* sums = buffer.reserve<T>(2 * rows * columns);
  const Backward<T> pass{p, gradient, in, gamma, mean, deviation, out, sums, sums + rows * columns};
  if (p.groups) {
    parallel_for(p.outer, kCost * p.length, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) pass.grouped_row(row);
    });
  } else if (p.inner == 1) {
    parallel_for(rows, kCost * height * p.length, [&](Index begin, Index end) {
      for (Index band = begin; band < end; ++band) pass.band_of_rows(band, height);
    });
  } else {
    for_tiles(p, [&](const Tile& tile) { pass.tile_of_lines(tile); });
  }
  ColumnSums<isa, T>::sum(rows, columns, pass.gamma_sums, gamma_gradient);
  ColumnSums<isa, T>::sum(rows, columns, pass.beta_sums, beta_gradient);
}

template <Isa isa, class T>
void Normalisation<isa, T>::to_unit_length(const Lines& p, const T* in, T* out, T* norm) {
  using V = Vec<T>;
  for_tiles(p, [&](const Tile& tile) {
    const T* x = in + tile.offset;
    T factor[kTile];
    if (p.inner == 1) {
      factor[0] = dot(p.length, x, x);
    } else {
      dot_lines(p, tile, in, in, factor);
    }
    for (Index j = 0; j < tile.width; ++j) {
      factor[j] = 1 / (norm[tile.first_line + j] = std::sqrt(factor[j] + T(p.epsilon)));
    }
    if (p.inner == 1) {
      return map_row(p.length, out + tile.offset, [f = V(factor[0])](V v) { return v * f; }, x);
    }
    for (Index at = 0; at < p.length * p.inner; at += p.inner) {
      map_row(tile.width, out + tile.offset + at, [](V v, V f) { return v * f; }, x + at, factor);
    }
  });
}

template <Isa isa, class T>
void Normalisation<isa, T>::to_unit_length_backward(const Lines& p, const T* gradient,
                                                    const T* result, const T* norm, T* out) {
  using V = Vec<T>;
  const auto projected = [](V d, V v, V along, V f) { return (d - v * along) * f; };
  for_tiles(p, [&](const Tile& tile) {
    const T *dy = gradient + tile.offset, *y = result + tile.offset;
    T along[kTile], factor[kTile];
    for (Index j = 0; j < tile.width; ++j) factor[j] = 1 / norm[tile.first_line + j];
    if (p.inner == 1) {
      const V a = dot(p.length, dy, y), f = 1 / norm[tile.first_line];
      return map_row(
          p.length, out + tile.offset, [=](V d, V v) { return projected(d, v, a, f); }, dy, y);
    }
    dot_lines(p, tile, gradient, result, along);
    for (Index at = 0; at < p.length * p.inner; at += p.inner) {
      map_row(tile.width, out + tile.offset + at, projected, dy + at, y + at, along, factor);
    }
  });
}

template struct Normalisation<kIsa, float>;
template struct Normalisation<kIsa, double>;

}  // namespace kernels
