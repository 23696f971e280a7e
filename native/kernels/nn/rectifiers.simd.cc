#include "nn/rectifiers.h"

#include "nn/column_sums.h"
#include "runtime/buffer.h"
#include "simd/channels.h"
#include "simd/reduce.h"

namespace kernels {
using namespace ISA;
namespace {

// out = in > 0 ? values : values * slope
template <class T>
void scale_negatives(Index positions, Index block, const T* slopes, const T* values, const T* in,
                     T* out) {
  using V = Vec<T>;
  const auto scaled = [](V slope) INLINE_LAMBDA {
    return [=](V v, V x) INLINE_LAMBDA { return xsimd::select(x > T(0), v, v * slope); };
  };
  map_piece(positions, block, out, scaled, std::tuple(slopes), values, in);
}

template <class T>
void sum_negatives(Index positions, Index block, const T* gradient, const T* in, T* sums) {
  using V = Vec<T>;
  const auto term = [](V dy, V x) { return xsimd::select(x > T(0), V(T(0)), dy * x); };
  if (block == 1) {
    *sums = sum_row<T>(positions, term, gradient, in);
    return;
  }
  for (Index lane = 0; lane < block; lane += kWidth<T>) {
    const Index count = least(kWidth<T>, block - lane);
    V total = T(0);
    for (Index at = lane; at < positions * block; at += block) {
      total += count == kWidth<T>
                   ? term(V::load_unaligned(gradient + at), V::load_unaligned(in + at))
                   : term(load_first(gradient + at, count), load_first(in + at, count));
    }
    store_first<T>(sums + lane, count, total);
  }
}

}  // namespace

template <Isa isa, class T>
void Rectifiers<isa, T>::sloped(const ChannelLayout& layout, const T* slopes, const T* in, T* out) {
  Pieces(layout).for_each([&](Index at, Index positions, Index channel, Index) {
    scale_negatives(positions, layout.block, slopes + channel, in + at, in + at, out + at);
  });
}

template <Isa isa, class T>
void Rectifiers<isa, T>::sloped_backward(const ChannelLayout& layout, const T* slopes,
                                         const T* gradient, const T* in, T* out,
                                         T* slope_gradients) {
  const Pieces pieces(layout);
  Buffer buffer;
  T* sums = slope_gradients ? buffer.reserve<T>(pieces.rows() * layout.channels) : nullptr;
  pieces.for_each([&](Index at, Index positions, Index channel, Index row) {
    if (sums) {
      sum_negatives(positions, layout.block, gradient + at, in + at,
                    sums + row * layout.channels + channel);
    }
    if (out) {
      scale_negatives(positions, layout.block, slopes + channel, gradient + at, in + at, out + at);
    }
  });
  if (slope_gradients)
    ColumnSums<isa, T>::sum(pieces.rows(), layout.channels, sums, slope_gradients);
}

template <Isa isa, class T>
void Rectifiers<isa, T>::exponential(Index size, T above, T below, const T* in, T* out) {
  const auto unit = [=](Vec<T> x) INLINE_LAMBDA {
    return xsimd::select(x < T(0), xsimd::expm1(x) * below, x * above);
  };
  map(size, 4, out, unit, in);
}

template <Isa isa, class T>
void Rectifiers<isa, T>::exponential_backward(Index size, T above, T below, const T* gradient,
                                              const T* in, T* out) {
  const auto derivative = [=](Vec<T> dy, Vec<T> x) INLINE_LAMBDA {
    return dy * xsimd::select(x > T(0), Vec<T>(above), xsimd::exp(x) * below);
  };
  map(size, 4, out, derivative, gradient, in);
}

template struct Rectifiers<kIsa, float>;
template struct Rectifiers<kIsa, double>;

}  // namespace kernels
