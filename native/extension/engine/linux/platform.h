// What dispatch/ needs of an engine. Every platform's folder has a file of this name.
#pragma once

#include "engine/headers/engine.h"
#include "engine/linux/loaded_binary.h"
#include "engine/linux/resources.h"

#define ENGINE_IS_OPEN 1

namespace extension::abi {

constexpr bool kDrawsAsWeDo = true;

}  // namespace extension::abi
