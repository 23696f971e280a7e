// The engine's dense arrays, which oneDNN may keep in a blocked layout of its own.
#pragma once

#include <mxnet/ndarray.h>

#include "call/tensor.h"

namespace extension::abi {

Tensor to_tensor(const mxnet::TBlob& blob);
// The memory as it lies, whatever its layout. It is allocated if it was not yet.
Tensor to_tensor(const mxnet::NDArray& array);
mxnet::TBlob to_blob(const Tensor& array);

template <class Tensors>
std::vector<mxnet::TBlob> to_blobs(const Tensors& tensors) {
  std::vector<mxnet::TBlob> blobs;
  blobs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) blobs.push_back(to_blob(tensor));
  return blobs;
}

inline Shape view_of(const mxnet::TShape& shape) { return {shape.begin(), shape.ndim()}; }
inline void assign(mxnet::TShape& shape, const std::vector<Index>& lengths) {
  shape = mxnet::TShape(lengths.begin(), lengths.end());
}

inline bool is_dense(const mxnet::NDArray& array) {
  return !array.is_none() && array.storage_type() == mxnet::kDefaultStorage;
}

// Whether another library or process can reach the memory. The mark is spare room in a list that a
// dense array leaves empty.
inline void mark_as_lent(const mxnet::NDArray& array) { array.ptr_->aux_types.reserve(1); }
inline bool is_lent_memory(const mxnet::NDArray::Chunk& memory) {
  return memory.static_data || memory.aux_types.capacity() > 0 ||
         memory.ctx.dev_type == mxnet::Context::kCPUShared;
}
inline bool is_lent(const mxnet::NDArray& array) {
  return is_dense(array) && is_lent_memory(*array.ptr_);
}

inline bool is_blocked(const mxnet::NDArray& array) { return array.IsMKLDNNData(); }
// Whether it is a view that leaves out some of its owner's values.
bool is_part(const mxnet::NDArray& array);

// These take a blocked array.
bool have_same_layout(const mxnet::NDArray& a, const mxnet::NDArray& b);
// Whether the layout only permutes the values of this very array.
bool is_permutation(const mxnet::NDArray& array);
// Whether the layout is of another shape, as a view's is, or a graph's reshape in place leaves it.
bool is_reshaped(const mxnet::NDArray& array);
// As Call::first_input_span.
Index span(const mxnet::NDArray& array);
// As Call::channel_block, or 0 for any other layout.
Index channel_block(const mxnet::NDArray& array);

// Declares that a float32 array lies as (batch, channels / block, other axes..., block).
void declare_channel_blocks(const mxnet::NDArray& array, Index block);
// Declares that the memory of `array` is laid out as that of the blocked `model`.
void adopt_layout(const mxnet::NDArray& array, const mxnet::NDArray& model);
// After an error, the primitives that this thread had queued would fail every later operator too.
void discard_queued_primitives();

// Both need the right to write. The first keeps the values, and the second does not.
void reorder_in_place(const mxnet::NDArray& array);
void forget_layout(const mxnet::NDArray& array);

}  // namespace extension::abi
