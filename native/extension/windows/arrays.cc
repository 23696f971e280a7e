#include "windows/arrays.h"

#include <mxnet/c_api.h>

namespace extension::abi {
namespace {

Tensor tensor_of(const Lengths& lengths, void* data, Type type) {
  const Shape shape = lengths.view();
  return {shape, data, type, shape.is_known() ? shape.extent(0, shape.ndim) : 0};
}

}  // namespace

Tensor to_tensor(const Blob& blob) { return tensor_of(blob.lengths, blob.data, blob.type); }

Tensor to_tensor(const Array& array) {
  Tensor tensor = tensor_of(array.lengths, nullptr, array.type);
  // This allocates the array if need be.
  if (tensor.is_known() && MXNDArrayGetData(const_cast<Array*>(&array), &tensor.data) != 0) {
    throw std::runtime_error(MXGetLastError());
  }
  return tensor;
}

void Blobs::describe(Blob& blob, const Tensor& tensor) {
  // DLPack's kinds of number.
  enum Kind : std::uint8_t { kSigned, kUnsigned, kFloat, kBfloat = 4 };
  const Type type = tensor.type;
  const Kind kind = is_floating(type)                             ? kFloat
                    : type == Type::kBfloat16                     ? kBfloat
                    : type == Type::kUint8 || type == Type::kBool ? kUnsigned
                                                                  : kSigned;
  const std::uint8_t bits = type == Type::kBool ? 1 : 8 * element_bytes(type);
  constexpr int kCpu = 1;
  blob.data = tensor.data;
  blob.type = type;
  blob.lengths.assign(tensor);
  blob.exchange = {tensor.data, kCpu, 0, tensor.ndim, kind, bits, 1, tensor.shape, nullptr, 0};
}

Blobs::~Blobs() {
  for (const Blob& blob : blobs_) msvc::release(blob.lengths.outside);
}

}  // namespace extension::abi
