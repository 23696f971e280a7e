// The sliding windows of convolutions and pooling.
#pragma once

#include "call/operator.h"

namespace extension {

// Refuses a kernel, stride, dilation or padding that makes no window.
void require_windows(const Keywords& keywords);

bool has_channels_last(const Keywords& keywords);

}  // namespace extension
