// Queues the change of an array from one of oneDNN's layouts.
#pragma once

#include <mxnet/ndarray.h>

namespace extension {

// A queued operation holds the memory that it uses, so none can change the layout of this one.
bool is_settled(const mxnet::NDArray& array);

// For an array that is about to be queued to a function which cannot read oneDNN's layouts.
void queue_row_major(const mxnet::NDArray& array);

// The same, after which the array stays row-major.
void queue_lending(const mxnet::NDArray& array);

}  // namespace extension
