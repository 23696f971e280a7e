// The inner loop of every product with packed weights. Each sum goes in the order of its terms.
#include <array>
#include <utility>

#include "inference/finishing.h"

namespace kernels::ISA {
namespace {

using inference::kWidest;
constexpr Index kMostRows = kLanes == 16 ? 8 : 6;
constexpr Index most_rows(Index vectors) { return vectors == 4 ? 6 : kMostRows; }

// This many terms of a strip stay in the second cache while all rows pass.
constexpr Index kMostTerms = 512;

struct Tile {
  const float* const* rows;
  const Index* offsets;
  Index runs, first, length;
  const float *weights, *coming;
  // Where sums wait between blocks of terms.
  float* sums;
  bool resumes;
  // Null unless this is the last block, whose results then start at `row` and `channel`.
  const Finish* finish;
  Index row, channel, columns;
};

// With bytes, each lane of `sum` is an integer, and takes four products.
template <bool kHasBytes>
INLINE void add_products(Floats& sum, Floats values, Floats factors) {
  if constexpr (!kHasBytes) sum = xsimd::fma(values, factors, sum);
  // By name, so that these kernels need no instruction set of their own.
#if defined(__AVX512F__)
  else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.data) : "v"(values.data), "v"(factors.data));
#elif defined(__AVX2__)
  else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.data) : "x"(values.data), "x"(factors.data));
#endif
}

template <Index kRows, Index kVectors, bool kHasBytes>
void multiply_tile(const Tile& tile) {
  // What the finish will touch arrives while the products are made.
  for (const auto part : {&Finish::before, &Finish::after, &Finish::out}) {
    if (!tile.finish || !(tile.finish->*part).data) continue;
    const Rows results = tile.finish->*part;
    UNROLL for (Index i = 0; i < kRows; ++i) {
      UNROLL for (Index j = 0; j < kVectors * kLanes; j += kWidest) {
        __builtin_prefetch(results.at(tile.row + i, tile.channel + j));
      }
    }
  }
  Floats sums[kVectors][kRows];
  UNROLL for (Index i = 0; i < kRows; ++i) {
    UNROLL for (Index j = 0; j < kVectors; ++j) {
      sums[j][i] = tile.resumes ? Floats::load_unaligned(tile.sums + (i * kVectors + j) * kLanes)
                                : Floats(0);
    }
  }
  const float *weights = tile.weights, *coming = tile.coming;
  const float* rows[kRows];
  UNROLL for (Index i = 0; i < kRows; ++i) rows[i] = tile.rows[i];
  for (Index run = 0; run < tile.runs; ++run) {
    const Index first = tile.offsets[run] + tile.first, end = first + tile.length;
    _Pragma("GCC unroll 2") for (Index k = first; k < end; ++k) {
      Floats factors[kVectors];
      UNROLL for (Index j = 0; j < kVectors; ++j) {
        factors[j] = Floats::load_unaligned(weights + j * kLanes);
      }
      __builtin_prefetch(coming, 0, 2);
      weights += kVectors * kLanes, coming += kLanes;
      UNROLL for (Index i = 0; i < kRows; ++i) {
        const Floats value(rows[i][k]);
        UNROLL for (Index j = 0; j < kVectors; ++j) {
          add_products<kHasBytes>(sums[j][i], value, factors[j]);
        }
      }
    }
  }
  if (!tile.finish) {
    float* const waiting = tile.sums;
    UNROLL for (Index i = 0; i < kRows; ++i) {
      UNROLL for (Index j = 0; j < kVectors; ++j) {
        sums[j][i].store_unaligned(waiting + (i * kVectors + j) * kLanes);
      }
    }
    return;
  }
  const Finish finish = *tile.finish;
  const Index row = tile.row, channel = tile.channel, columns = tile.columns;
  UNROLL for (Index j = 0; j < kVectors; ++j) {
    UNROLL for (Index i = 0; i < kRows && kHasBytes; ++i) {
      sums[j][i] = xsimd::to_float(xsimd::bitwise_cast<std::int32_t>(sums[j][i]));
    }
    const Index count = j + 1 < kVectors ? kLanes : columns - j * kLanes;
    Finisher(finish, channel + j * kLanes, count)(row, sums[j]);
  }
}

using TileKernel = void (*)(const Tile&);

template <bool kHasBytes, size_t... kPlaces>
constexpr auto all_kernels(std::index_sequence<kPlaces...>) {
  constexpr auto vectors = [](Index place) { return place / kMostRows + 1; };
  return std::array<TileKernel, sizeof...(kPlaces)>{
      multiply_tile < least(kPlaces % kMostRows + 1, most_rows(vectors(kPlaces))), vectors(kPlaces),
      kHasBytes && (kLanes > 4) > ...};
}
constexpr auto kPlaces = std::make_index_sequence<kMostRows * Strips::kMostVectors>();
constexpr std::array kKernels{all_kernels<false>(kPlaces), all_kernels<true>(kPlaces)};

// `sums` has room for all rows.
void multiply_tiles(const StripProduct& p, float* sums, const Finish* finish, Index first_row,
                    Index channel, Index columns) {
  const Index vectors = p.width / kLanes, tiles = pieces(p.row_count, most_rows(vectors));
  const Index blocks = pieces(p.run_length, kMostTerms), length = pieces(p.run_length, blocks);
  const Index runs = blocks > 1 ? 1 : pieces(p.runs, pieces(p.runs, kMostTerms / length));
  const Index height = p.row_count / tiles, taller = p.row_count % tiles;
  Tile tile{};
  tile.weights = p.strip, tile.channel = channel, tile.columns = columns;
  for (Index run = 0; run < p.runs; run += runs) {
    for (Index first = 0; first < p.run_length; first += length, tile.resumes = true) {
      tile.offsets = p.offsets + run, tile.first = p.shift + first;
      tile.runs = least(runs, p.runs - run), tile.length = least(length, p.run_length - first);
      const Index terms = tile.runs * tile.length;
      if (run + runs >= p.runs && first + length >= p.run_length) tile.finish = finish;
      for (Index i = 0, row = 0; i < tiles; ++i) {
        const Index rows = height + (i < taller);
        tile.rows = p.rows + row, tile.sums = sums + row * p.width, tile.row = first_row + row;
        // The first tiles fetch the next weights between them.
        tile.coming = tile.weights + (i < vectors ? (vectors + i) * terms * kLanes : 0);
        kKernels[p.has_bytes][(vectors - 1) * kMostRows + rows - 1](tile);
        row += rows;
      }
      tile.weights += terms * p.width;
    }
  }
}

}  // namespace

void multiply_strip(const StripProduct& product, float* sums) {
  multiply_tiles(product, sums, nullptr, 0, 0, 0);
}

void multiply_strip(const StripProduct& product, const Finish& finish, Index first_row,
                    Index channel, Index columns) {
  alignas(64) float room[kMostRowsAtOnce * Strips::kMostVectors * kLanes];
  multiply_tiles(product, room, &finish, first_row, channel, columns);
  apply_curve(finish, first_row, product.row_count, channel, columns);
}

void apply_curve(const Finish& finish, Index first_row, Index rows, Index channel, Index channels) {
  if (finish.activation < Activation::kGelu) return;
  for (Index row = first_row; row < first_row + rows; ++row) {
    float* values = finish.out.at(row, channel);
    if (finish.activation == Activation::kGelu) {
      Gelu<kIsa, float>::forward(channels, values, values);
    } else if (finish.activation == Activation::kSigmoid) {
      map_row(channels, values, sigmoid<float>, values);
    } else {
      map_row(channels, values, hyperbolic_tangent<float>, values);
    }
  }
}

}  // namespace kernels::ISA
