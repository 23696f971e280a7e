#pragma once

#include "runtime/index.h"

namespace kernels {

// An array of outer x (channels / block) x positions x block.
struct ChannelLayout {
  Index outer, channels, positions, block;
};

}  // namespace kernels
