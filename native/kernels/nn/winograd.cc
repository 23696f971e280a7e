// How the work is cut up depends on the threads, but the order of each sum only on the shapes.
#include "nn/winograd.h"

#include <algorithm>
#include <atomic>

#include "linalg/instruction_sets.h"
#include "linalg/shared_product.h"
#include "nn/winograd_transforms.h"
#include "runtime/buffer.h"
#include "runtime/parallel.h"

namespace kernels::winograd {
namespace {

Index pieces(Index length, Index piece) { return (length + piece - 1) / piece; }

// A length cut into pieces of one size, but for the last.
struct Cut {
  Index count() const { return pieces(length, piece); }
  Span operator[](Index i) const { return {i * piece, std::min(piece, length - i * piece)}; }

  Index length, piece;
};

// As wide as the products' tiles, unless `others` times as many items would not occupy the threads.
Cut strips_of(Index channels, Index others = 1) {
  Cut strips{channels, batched_linalg::strip_width<float>()};
  while (strips.piece > channel_block() && strips.count() * others < available_threads()) {
    strips.piece -= channel_block();
  }
  return strips;
}

// Room for `count` sets of planes.
class Panels {
 public:
  // The spare cache lines keep the planes from sharing the caches' sets.
  Panels(Index count, Index rows, Index ld)
      : ld_(ld), stride_(pieces(rows * ld, 1024) * 1024 + 64 + 16) {
    data_ = memory_.reserve<float>(count * kPlanes * stride_);
  }
  Planes at(Index panel, Index row = 0) const {
    return {data_ + panel * kPlanes * stride_ + row * ld_, ld_, stride_};
  }

 private:
  Buffer memory_;
  float* data_;
  Index ld_, stride_;
};

// Transforms filters, and searches all of them once it meets a zero.
class CheckedFilters {
 public:
  CheckedFilters(const Filters& filters, Index count) : filters_(filters), count_(count) {}

  // Returns false once they have proved to be a mask.
  bool transform(Span in, Span out, Planes planes) {
    if (!is_mask_ && chosen_transforms().from_filters(filters_, in, out, planes) &&
        !is_searched_.exchange(true)) {
      is_mask_ = winograd::is_mask(filters_.data, count_);
    }
    return !is_mask_;
  }
  bool is_mask() const { return is_mask_; }

 private:
  const Filters filters_;
  const Index count_;
  std::atomic<bool> is_searched_{false}, is_mask_{false};
};

// c = a b, or a' b, for each plane.
void multiply(Index m, Index n, Index k, Planes a, bool transpose_a, Planes b, bool adds,
              Planes c) {
  using Product = batched_linalg::Product<float>;
  const Product product{m,
                        n,
                        k,
                        1,
                        {a.data, a.ld, a.stride},
                        transpose_a,
                        {b.data, b.ld, b.stride},
                        false,
                        float(adds),
                        {c.data, c.ld, c.stride}};
  std::get<batched_linalg::Kernel<Product>> (*batched_linalg::chosen_instruction_set().tiles)(
      product, 0, kPlanes);
}

// For parallel_for.
Index cost_of_products(Index m, Index n, Index k) { return kPlanes * m * n * k / 8; }

// For many tiles. All filters are transformed first, and the tiles a few at a time.
bool convolve_by_tiles(const Images& in, CheckedFilters& filters, const float* bias,
                       const Images& out) {
  constexpr Index kBand = 16;
  const Transforms& transforms = chosen_transforms();
  const Cut strips{out.channels, batched_linalg::strip_width<float>()}, bands{in.channels, kBand};
  const Panels factors(strips.count(), in.channels, strips.piece);
  parallel_for(strips.count() * bands.count(), kPlanes * kBand * strips.piece,
               [&](Index begin, Index end) {
                 for (Index item = begin; item < end; ++item) {
                   const Index strip = item / bands.count();
                   const Span band = bands[item % bands.count()];
                   filters.transform(band, strips[strip], factors.at(strip, band.first));
                 }
               });
  if (filters.is_mask()) return false;

  // Enough to repay reading the filters, and as few as stay in the cache beside them.
  const Index most = (in.channels * out.channels <= 128 * 128 ? 3 : 6) * channel_block();
  const Index tiles = tiles_of(out);
  const Index threads = available_threads(), granule = 4;
  const Cut groups{tiles,
                   pieces(tiles, pieces(tiles, most * threads) * threads * granule) * granule};
  std::atomic<bool> is_finite{true};
  const Index cost = cost_of_products(groups.piece, out.channels, in.channels);
  parallel_for(groups.count(), cost, [&](Index begin, Index end) {
    const Panels inputs(1, groups.piece, in.channels + 16), products(1, groups.piece, strips.piece);
    for (Index item = begin; item < end; ++item) {
      const Span group = groups[item];
      transforms.from_inputs(in, out, group, {0, in.channels}, inputs.at(0));
      for (Index i = 0; i < strips.count(); ++i) {
        multiply(group.count, strips[i].count, in.channels, inputs.at(0), false, factors.at(i),
                 false, products.at(0));
        if (!transforms.to_results(products.at(0), bias, group, strips[i], out)) is_finite = false;
      }
    }
  });
  return is_finite;
}

// For few tiles. They are all transformed first, and the filters as they are needed.
bool convolve_by_filters(const Images& in, CheckedFilters& filters, const float* bias,
                         const Images& out) {
  const Span all{0, tiles_of(out)};
  const Transforms& transforms = chosen_transforms();
  const Cut bands{in.channels, 64}, strips = strips_of(out.channels);
  const Panels inputs(bands.count(), all.count, bands.piece);
  parallel_for(bands.count(), kPlanes * all.count * bands.piece, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i)
      transforms.from_inputs(in, out, all, bands[i], inputs.at(i));
  });
  std::atomic<bool> is_finite{true};
  const Index cost = cost_of_products(all.count, strips.piece, in.channels);
  parallel_for(strips.count(), cost, [&](Index begin, Index end) {
    const Panels factors(1, bands.piece, strips.piece), products(1, all.count, strips.piece);
    for (Index item = begin; item < end; ++item) {
      const Span strip = strips[item];
      for (Index i = 0; i < bands.count(); ++i) {
        if (!filters.transform(bands[i], strip, factors.at(0))) return;
        multiply(all.count, strip.count, bands[i].count, inputs.at(i), false, factors.at(0), i > 0,
                 products.at(0));
      }
      if (!transforms.to_results(products.at(0), bias, all, strip, out)) is_finite = false;
    }
  });
  return is_finite && !filters.is_mask();
}

bool apply(const Images& in, const Filters& given, const float* bias, const Images& out) {
  CheckedFilters filters(given, in.channels * out.channels);
  constexpr Index kFewTiles = 128;
  return tiles_of(out) <= std::min(kFewTiles, out.channels)
             ? convolve_by_filters(in, filters, bias, out)
             : convolve_by_tiles(in, filters, bias, out);
}

}  // namespace

Index channel_block() {
  return batched_linalg::chosen_instruction_set().vector_bytes / sizeof(float);
}

bool is_mask(const float* weights, Index filters) {
  constexpr Index kMostByChance = 2;
  Index hidden = 0;
  for (Index i = 0; i < filters && hidden <= kMostByChance; ++i) {
    // A filter of nine zeros adds exact zeros.
    hidden += std::count(weights + 9 * i, weights + 9 * (i + 1), 0.f) % 9;
  }
  return hidden > kMostByChance;
}

Index tiles_of(const Images& out) {
  return out.count * pieces(out.height, 2) * pieces(out.width, 2);
}

bool convolve(const Images& in, const float* weights, const float* bias, const Images& out) {
  return apply(in, {weights, 9, 9 * in.channels, false}, bias, out);
}

bool gradient_of_input(const Images& in, const float* weights, const Images& out) {
  return apply(out, {weights, 9 * in.channels, 9, true}, nullptr, in);
}

// The tiles are the inner size of these products, and come in groups to bound the memory.
bool gradient_of_weights(const Images& in, float* weights, const Images& out) {
  constexpr Index kMostTiles = 256, kTilesAtOnce = 32;
  const Transforms& transforms = chosen_transforms();
  const Index tiles = tiles_of(out);
  const Cut groups{tiles, pieces(tiles, pieces(tiles, kMostTiles))};
  const Cut bands{in.channels, in.channels > 64 ? 32 : 16};
  const Cut strips = strips_of(out.channels, bands.count());
  const Panels inputs(bands.count(), groups.piece, bands.piece);
  const Panels gradients(strips.count(), groups.piece, strips.piece);
  const Index blocks = bands.count() * strips.count();
  const bool keeps_sums = groups.count() > 1;
  const Panels sums(keeps_sums ? blocks : 0, bands.piece, strips.piece);
  std::atomic<bool> is_finite{true};
  for (Index g = 0; g < groups.count(); ++g) {
    const Span group = groups[g];
    const Cut parts{group.count, kTilesAtOnce};
    const Index cost = kPlanes * kTilesAtOnce * (in.channels + out.channels);
    parallel_for(parts.count(), cost, [&](Index begin, Index end) {
      for (Index item = begin; item < end; ++item) {
        const Index row = parts[item].first;
        const Span part{group.first + row, parts[item].count};
        for (Index i = 0; i < bands.count(); ++i) {
          transforms.from_inputs(in, out, part, bands[i], inputs.at(i, row));
        }
        for (Index i = 0; i < strips.count(); ++i) {
          transforms.from_gradients(out, part, strips[i], gradients.at(i, row));
        }
      }
    });
    parallel_for(
        blocks, cost_of_products(bands.piece, strips.piece, group.count),
        [&](Index begin, Index end) {
          const Panels own(keeps_sums ? 0 : 1, bands.piece, strips.piece);
          for (Index item = begin; item < end; ++item) {
            const Index band = item % bands.count(), strip = item / bands.count();
            const Planes sum = keeps_sums ? sums.at(item) : own.at(0);
            multiply(bands[band].count, strips[strip].count, group.count, inputs.at(band), true,
                     gradients.at(strip), g > 0, sum);
            if (g + 1 == groups.count() &&
                !transforms.to_filters(sum, bands[band], strips[strip], in.channels, weights)) {
              is_finite = false;
            }
          }
        });
  }
  return is_finite;
}

}  // namespace kernels::winograd
