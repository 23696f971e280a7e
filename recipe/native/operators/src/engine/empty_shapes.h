#pragma once

namespace mxnet_linalg {

// Lets extractdiag and extracttrian take 0 x 0 matrices, which their shape inference refuses.
void accept_empty_matrices();

}  // namespace mxnet_linalg
