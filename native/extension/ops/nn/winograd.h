// The convolutions that kernels/nn/winograd.h does sooner than oneDNN.
#pragma once

#include "call/operator.h"

namespace extension {

extern const BlockedRun kWinogradForward, kWinogradBackward;

}  // namespace extension
