#include "nn/batch_norm.h"

#include "simd/channels.h"

namespace kernels {
using namespace ISA;

template <Isa isa, class T>
void BatchNorm<isa, T>::prepare(Index channels, const T* gamma, const T* variance, T epsilon,
                                T* inverse, T* factor) {
  using V = Vec<T>;
  const auto invert = [=](V value) { return quotient(V(T(1)), square_root(value + epsilon)); };
  map_row(channels, inverse, invert, variance);
  map_row(channels, factor, [](V a, V b) { return a * b; }, gamma, inverse);
}

template <Isa isa, class T>
void BatchNorm<isa, T>::apply(const ChannelLayout& layout, const T* mean, const T* factor,
                              const T* beta, const T* in, T* out) {
  using V = Vec<T>;
  const auto normalised = [](V centre, V scale, V shift) INLINE_LAMBDA {
    return [=](V x) INLINE_LAMBDA { return xsimd::fma(x - centre, scale, shift); };
  };
  Pieces(layout).for_each([&](Index at, Index positions, Index channel, Index) {
    map_piece(positions, layout.block, out + at, normalised,
              std::tuple(mean + channel, factor + channel, beta + channel), in + at);
  });
}

template struct BatchNorm<kIsa, float>;
template struct BatchNorm<kIsa, double>;

}  // namespace kernels
