// The sliding windows of convolutions and pooling.
#pragma once

#include "call/operator.h"

namespace extension {

// Refuses a kernel, stride, dilation or padding that makes no window.
void require_windows(const Keywords& keywords);

bool has_channels_last(const Keywords& keywords);

// Whether a keyword such as `stride` has this value on every axis, or is left out.
bool are_all(Index value, const Keywords& keywords, const char* name);

}  // namespace extension
