#pragma once

namespace mxnet_linalg {

// An engine with oneDNN runs add_n through a function of its own choice, even for plain arrays.
// This sends those to the operator's registered compute function, which we replace.
void route_dense_sums();

}  // namespace mxnet_linalg
