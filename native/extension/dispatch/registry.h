// Puts the descriptors in place in the engine's operator registry.
#pragma once

#include <string>

#include "feature.h"

namespace extension {

Changes prepare_operators();

// A line for each operator that has a descriptor: its name, "replaced", "wrapped" or "checked", and
// how many calls our function and the stock one have taken. Empty until the changes are made.
std::string describe_operators();
// Makes the gradients of cond, foreach and while_loop honour their requests.
Changes prepare_control_flow();

}  // namespace extension
