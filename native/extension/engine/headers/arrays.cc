#include "engine/headers/arrays.h"

#include <algorithm>
#include <cstring>

namespace mxnet {
// The primitives that a thread has queued, and all memory that it was handed since it last ran any.
struct MKLDNNStream {
  static MKLDNNStream* Get();
};
}  // namespace mxnet

namespace extension::abi {

// In each platform's folder.
void release_onednn_memory(void* stream);

namespace {

// The leading members of MKLDNNMemory.
struct OneDnnMemory {
  std::shared_ptr<void> memory;
  dnnl::memory::desc layout;
};

const dnnl::memory::desc& layout_of(const mxnet::NDArray& array) {
  return reinterpret_cast<const OneDnnMemory*>(array.ptr_->mkl_mem_.get())->layout;
}

void declare_layout(const mxnet::NDArray& array, const dnnl::memory::desc& layout) {
  const_cast<mxnet::NDArray&>(array).CreateMKLDNNData(layout);
  release_onednn_memory(mxnet::MKLDNNStream::Get());
}

Tensor tensor_of(const mxnet::TShape& lengths, void* data, int type) {
  const Shape shape = view_of(lengths);
  return {shape, data, static_cast<Type>(type), shape.is_known() ? shape.extent(0, shape.ndim) : 0};
}

}  // namespace

Tensor to_tensor(const mxnet::TBlob& blob) {
  return tensor_of(blob.shape_, blob.dptr_, blob.type_flag_);
}

Tensor to_tensor(const mxnet::NDArray& array) {
  Tensor tensor = tensor_of(array.shape(), nullptr, array.dtype());
  if (!tensor.is_known()) return tensor;
  array.ptr_->CheckAndAlloc();
  tensor.data = static_cast<char*>(array.ptr_->shandle.dptr) + array.byte_offset_;
  return tensor;
}

mxnet::TBlob to_blob(const Tensor& array) {
  const auto shape =
      array.ndim < 0 ? mxnet::TShape() : mxnet::TShape(array.shape, array.shape + array.ndim);
  return {array.data, shape, mxnet::cpu::kDevMask, static_cast<int>(array.type), 0};
}

bool is_part(const mxnet::NDArray& array) {
  if (array.is_none() || !array.IsView()) return false;
  const auto size = [](const mxnet::TShape& shape) { return tensor_of(shape, nullptr, 0).size; };
  return size(array.shape()) < size(array.ptr_->storage_shape);
}

bool have_same_layout(const mxnet::NDArray& a, const mxnet::NDArray& b) {
  return std::memcmp(&layout_of(a), &layout_of(b), sizeof(dnnl::memory::desc)) == 0;
}

bool is_permutation(const mxnet::NDArray& array) {
  const dnnl_memory_desc_t& layout = layout_of(array).data;
  const mxnet::TShape& shape = array.shape();
  return !array.IsView() && layout.format_kind == dnnl_blocked && layout.offset0 == 0 &&
         layout.extra.flags == 0 && layout.ndims == shape.ndim() &&
         std::equal(shape.begin(), shape.end(), layout.dims) &&
         std::equal(shape.begin(), shape.end(), layout.padded_dims);
}

bool is_reshaped(const mxnet::NDArray& array) {
  const dnnl_memory_desc_t& layout = layout_of(array).data;
  const mxnet::TShape& shape = array.shape();
  // The filters of a grouped convolution have their first axis in two.
  const int extra = layout.ndims - shape.ndim();
  return array.IsView() || extra < 0 || extra > 1 ||
         !std::equal(shape.begin() + 1, shape.end(), layout.dims + 1 + extra);
}

Index span(const mxnet::NDArray& array) {
  const dnnl_memory_desc_t& layout = layout_of(array).data;
  if (array.IsView() || layout.format_kind != dnnl_blocked || layout.offset0 != 0) return -1;
  return Shape{layout.padded_dims, layout.ndims}.extent(0, layout.ndims);
}

Index channel_block(const mxnet::NDArray& array) {
  const dnnl_memory_desc_t& layout = layout_of(array).data;
  const dnnl_blocking_desc_t& blocking = layout.format_desc.blocking;
  if (layout.ndims < 3 || blocking.inner_nblks > 1) return 0;
  const bool channels_last = blocking.inner_nblks == 0;
  if (channels_last ? blocking.strides[1] != 1 : blocking.inner_idxs[0] != 1) return 0;
  const Index block = channels_last ? layout.dims[1] : blocking.inner_blks[0];
  Index stride = block;
  for (int axis = layout.ndims - 1; axis >= 0; --axis) {
    const Index length = axis == 1 ? layout.dims[1] / block : layout.dims[axis];
    if (length > 1 && blocking.strides[axis] != stride) return 0;
    stride *= length;
  }
  return block;
}

void declare_channel_blocks(const mxnet::NDArray& array, Index block) {
  dnnl::memory::desc description;
  dnnl_memory_desc_t& layout = description.data;
  dnnl_blocking_desc_t& blocking = layout.format_desc.blocking;
  std::memset(&layout, 0, sizeof layout);
  layout.ndims = array.shape().ndim();
  layout.data_type = dnnl_f32;
  layout.format_kind = dnnl_blocked;
  for (Index axis = layout.ndims - 1, stride = block; axis >= 0; --axis) {
    layout.dims[axis] = layout.padded_dims[axis] = array.shape()[axis];
    blocking.strides[axis] = stride;
    stride *= layout.dims[axis] / (axis == 1 ? block : 1);
  }
  if (block == layout.dims[1]) {
    blocking.strides[1] = 1;
  } else {
    blocking.inner_nblks = 1;
    blocking.inner_blks[0] = block;
    blocking.inner_idxs[0] = 1;
  }
  declare_layout(array, description);
}

void adopt_layout(const mxnet::NDArray& array, const mxnet::NDArray& model) {
  if (is_blocked(array) && have_same_layout(array, model)) return;
  declare_layout(array, layout_of(model));
}

void discard_queued_primitives() {
  // The stream starts with a std::vector of them, which only the engine could destroy.
  auto* bounds = reinterpret_cast<void**>(mxnet::MKLDNNStream::Get());
  bounds[1] = bounds[0];
  release_onednn_memory(mxnet::MKLDNNStream::Get());
}

void reorder_in_place(const mxnet::NDArray& array) { array.ptr_->Reorder2Default(); }

void forget_layout(const mxnet::NDArray& array) { array.ptr_->mkl_mem_ = nullptr; }

}  // namespace extension::abi
