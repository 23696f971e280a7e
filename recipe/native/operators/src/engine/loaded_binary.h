// The engine as the dynamic loader mapped it.
#pragma once

#include <string>

namespace mxnet_linalg {

// In hexadecimal; empty if the binary has none.
std::string engine_build_id();

// Overwrites a pointer that the loader made read-only after relocating it.
void overwrite_relocated_pointer(void** place, void* value);

}  // namespace mxnet_linalg
