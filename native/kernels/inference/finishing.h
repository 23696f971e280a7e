// Applies a Finish, for the kernels of each instruction set.
#pragma once

#include "inference/finish.h"
#include "nn/gelu.h"
#include "simd/map.h"
#include "simd/maths.h"

namespace kernels::ISA {

using inference::Activation, inference::Finish, inference::Grid, inference::Rows, inference::Window;
using Floats = Vec<float>;
constexpr Index kLanes = kWidth<float>;

INLINE Index pieces(Index length, Index piece) { return (length + piece - 1) / piece; }

INLINE Floats load_some(const float* values, Index count) {
  return count >= kLanes ? Floats::load_unaligned(values) : load_first(values, count);
}

INLINE void store_some(float* out, Index count, Floats values) {
  count >= kLanes ? values.store_unaligned(out) : store_first(out, count, values);
}

// For one vector of channels, of which `count` or all exist. NaN stays NaN.
class Finisher {
 public:
  INLINE Finisher(const Finish& finish, Index channel, Index count)
      : scale_(Floats::load_unaligned(finish.scale + channel)),
        shift_(Floats::load_unaligned(finish.shift + channel)),
        lowest_(finish.activation == Activation::kLeak
                    ? Floats::load_unaligned(finish.slope + channel)
                    : Floats(finish.lowest)),
        highest_(finish.highest),
        before_(finish.before),
        after_(finish.after),
        out_(finish.out),
        activation_(finish.activation),
        channel_(channel),
        count_(count) {}

  // For neighbouring rows. Each choice is made once for them all.
  template <Index kRows>
  INLINE void operator()(Index row, Floats (&x)[kRows]) const {
    const auto add = [&](Rows terms) INLINE_LAMBDA {
      if (!terms.data) return;
      UNROLL for (Index i = 0; i < kRows; ++i) {
        x[i] += load_some(terms.at(row + i, channel_), count_);
      }
    };
    UNROLL for (Index i = 0; i < kRows; ++i) x[i] = xsimd::fma(x[i], scale_, shift_);
    add(before_);
    if (activation_ == Activation::kClamp) {
      UNROLL for (Index i = 0; i < kRows; ++i) x[i] =
          xsimd::min(xsimd::max(x[i], lowest_), highest_);
    } else if (activation_ == Activation::kLeak) {
      UNROLL for (Index i = 0; i < kRows; ++i) {
        x[i] = xsimd::select(x[i] > Floats(0), x[i], x[i] * lowest_);
      }
    }
    add(after_);
    UNROLL for (Index i = 0; i < kRows; ++i) store_some(out_.at(row + i, channel_), count_, x[i]);
  }

  INLINE void operator()(Index row, Floats sum) const {
    Floats alone[] = {sum};
    (*this)(row, alone);
  }

 private:
  // The lowest value, or the slope of a leak.
  const Floats scale_, shift_, lowest_, highest_;
  const Rows before_, after_, out_;
  const Activation activation_;
  const Index channel_, count_;
};

// The activations that take too many registers, on results that are still in the cache.
void apply_curve(const Finish& finish, Index first_row, Index rows, Index channel, Index channels);

// Weights are cut into strips of columns. Each strip lies row by row, in whole vectors.
struct Strips {
  static constexpr Index kMostVectors = kLanes == 16 ? 4 : 2;

  explicit Strips(Index all_columns)
      : columns(all_columns),
        vectors(pieces(columns, kLanes)),
        count(pieces(vectors, kMostVectors)) {}
  Index first(Index strip) const { return strip * vectors / count * kLanes; }
  Index width(Index strip) const { return first(strip + 1) - first(strip); }
  Index used(Index strip) const { return least(width(strip), columns - first(strip)); }

  Index columns, vectors, count;
};

// Some rows of a left factor times a strip. Each row is made of runs that start at these offsets.
struct StripProduct {
  const float* const* rows;
  Index row_count;
  const Index* offsets;
  Index runs, run_length;
  const float* strip;
  Index width;
  // Added to every offset.
  Index shift = 0;
  // As in inference::Convolution.
  bool has_bytes = false;
};

constexpr Index kMostRowsAtOnce = 192;
// The result's rows start at `first_row`, and its `columns` at `channel`.
void multiply_strip(const StripProduct&, const Finish&, Index first_row, Index channel,
                    Index columns);
// The plain sums, in rows of the strip's width.
void multiply_strip(const StripProduct&, float* sums);

}  // namespace kernels::ISA
