#pragma once

#include <mxnet/ndarray.h>

namespace extension {

// For an array that is about to be queued to a function which cannot read oneDNN's layouts.
void queue_row_major(const mxnet::NDArray& array);

}  // namespace extension
