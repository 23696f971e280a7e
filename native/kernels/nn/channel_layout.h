#pragma once

#include "runtime/index.h"

namespace kernels {

// An array of outer x (channels / block) x positions x block.
struct ChannelLayout {
  Index outer, channels, positions, block;
};

// Without other axes, the samples serve as positions, so that vectors run along the channels.
inline ChannelLayout by_channel(Index outer, Index channels, Index positions, Index block) {
  if (positions == 1) return {1, channels, outer, channels};
  return {outer, channels, positions, block};
}

}  // namespace kernels
