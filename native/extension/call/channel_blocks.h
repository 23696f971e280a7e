#pragma once

#include <algorithm>

#include "call/tensor.h"
#include "tensor/strided_copy.h"

namespace extension {

// Each block is as Call::channel_block describes it. One must divide the other.
inline void copy_between_blocks(const Tensor& target, Index to, const Tensor& images, Index from) {
  const Index bytes = element_bytes(images.type), area = images.extent(2, images.ndim);
  const Index small = std::min(from, to), large = std::max(from, to);
  const auto to_next_part = [&](Index block) {
    return small * bytes * (block == small ? area : 1);
  };
  kernels::copy_strided(target.as<char>(), images.as<char>(), bytes,
                        {{images.extent(0, 2) / large, large * area * bytes, large * area * bytes},
                         {area, to * bytes, from * bytes},
                         {large / small, to_next_part(to), to_next_part(from)},
                         {small, bytes, bytes}});
}

}  // namespace extension
