#pragma once

namespace mxnet_linalg {

// On x86 the engine uses half of the logical processors, on the assumption that each core has two.
// Unless the user chose a number, this raises it to the number of cores that the process may use.
void use_every_core();

}  // namespace mxnet_linalg
