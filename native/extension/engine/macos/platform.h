// What dispatch/ needs of the macOS engine. It calls itself directly, so nothing can be redirected.
#pragma once

#include "engine/headers/engine.h"

#define ENGINE_IS_OPEN 0

namespace extension::abi {

// libc++'s generators keep their state otherwise than our kernels expect.
constexpr bool kDrawsAsWeDo = false;

// Throws unless the engine's objects are as the headers say. It starts no thread.
void probe_layouts();

inline const void* variable_record(const mxnet::NDArray& array) {
  return array.is_none() ? nullptr : array.var();
}

}  // namespace extension::abi
