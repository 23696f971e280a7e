// Makes the gradients of cond, foreach and while_loop honour their requests.
#pragma once

#include "feature.h"

namespace extension {

Changes prepare_control_flow();

}  // namespace extension
