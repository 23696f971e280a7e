// Loops over arrays whose parameters have a value for each channel.
#pragma once

#include <algorithm>
#include <tuple>

#include "nn/channel_layout.h"
#include "simd/map.h"

namespace kernels::ISA {

// Cuts the positions of each block of channels into pieces that stay in the cache.
struct Pieces {
  explicit Pieces(const ChannelLayout& given)
      : layout(given),
        length(std::max<Index>(16, 2048 / layout.block)),
        each((layout.positions + length - 1) / length) {}

  // Calls body(offset, positions, first channel, row), where each row has every channel once.
  template <class Body>
  void for_each(Body body) const {
    const Index groups = layout.channels / layout.block;
    const Index cost = 2 * least(length, layout.positions) * layout.block;
    parallel_for(rows() * groups, cost, [&](Index begin, Index end) {
      Index piece = begin % each, group = begin / each % groups, outer = begin / each / groups;
      for (Index item = begin; item < end; ++item) {
        body(((outer * groups + group) * layout.positions + piece * length) * layout.block,
             least(length, layout.positions - piece * length), group * layout.block,
             outer * each + piece);
        if (++piece < each) continue;
        piece = 0;
        if (++group == groups) group = 0, ++outer;
      }
    });
  }
  Index rows() const { return layout.outer * each; }

  const ChannelLayout& layout;
  const Index length, each;
};

// out = bind(parameters...)(in...), for one piece. The parameters start at its first channel.
template <class T, class Bind, class... Parameters, class... In>
INLINE void map_piece(Index positions, Index block, T* out, Bind bind,
                      std::tuple<Parameters...> parameters, const In*... in) {
  const auto bound = [&](auto load) INLINE_LAMBDA {
    return std::apply([&](auto... values) INLINE_LAMBDA { return bind(load(values)...); },
                      parameters);
  };
  if (block == 1 || block == kWidth<T>) {
    const auto load = [&](const T* values) INLINE_LAMBDA {
      return block == 1 ? Vec<T>(*values) : Vec<T>::load_unaligned(values);
    };
    return map_row(positions * block, out, bound(load), in...);
  }
  const Index whole = block - block % kWidth<T>, left = block - whole;
  for (Index at = 0; at < positions * block; at += block) {
    for (Index i = 0; i < whole; i += kWidth<T>) {
      const auto load = [&](const T* values)
                            INLINE_LAMBDA { return Vec<T>::load_unaligned(values + i); };
      (prefetch_ahead(in + at + i), ..., prefetch_ahead(out + at + i));
      bound(load)(load(in + at)...).store_unaligned(out + at + i);
    }
    if (left == 0) continue;
    const auto load = [&](const T* values)
                          INLINE_LAMBDA { return load_first(values + whole, left); };
    store_first<T>(out + at + whole, left, bound(load)(load(in + at)...));
  }
}

}  // namespace kernels::ISA
