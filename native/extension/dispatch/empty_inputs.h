#pragma once

#include "engine/linux/threaded_engine.h"

namespace extension {

// Refuses a call in which the engine has inferred a length for an input that is empty.
void refuse_guessed_shapes(const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                           const abi::ArrayPointers& outputs);

}  // namespace extension
