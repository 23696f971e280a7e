#include <mxnet/c_api.h>

#include <algorithm>

#include "platform.h"

namespace extension::abi {
namespace {

Tensor tensor_of(const Lengths& lengths, void* data, Type type) {
  const Shape shape = view_of(lengths);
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

void assign(Lengths& target, const std::vector<Index>& lengths) {
  target.ndim = lengths.size();
  if (target.ndim > std::max(Lengths::kInline, target.room_outside)) {
    void* larger = msvc::allocate(target.ndim * sizeof *target.outside);
    msvc::release(std::exchange(target.outside, static_cast<std::int64_t*>(larger)));
    target.room_outside = target.ndim;
  }
  std::copy(lengths.begin(), lengths.end(), const_cast<std::int64_t*>(view_of(target).shape));
}

Blob to_blob(const Tensor& tensor) {
  // DLPack's kinds of number.
  enum Kind : std::uint8_t { kSigned, kUnsigned, kFloat, kBfloat = 4 };
  const Type type = tensor.type;
  const Kind kind = is_floating(type)                             ? kFloat
                    : type == Type::kBfloat16                     ? kBfloat
                    : type == Type::kUint8 || type == Type::kBool ? kUnsigned
                                                                  : kSigned;
  const std::uint8_t bits = type == Type::kBool ? 1 : 8 * element_bytes(type);
  constexpr int kCpu = 1;
  Lengths lengths{tensor.ndim, 0, {}, const_cast<std::int64_t*>(tensor.shape)};
  std::copy_n(tensor.shape, std::clamp(tensor.ndim, 0, Lengths::kInline), lengths.inside);
  return {tensor.data,
          lengths,
          type,
          {tensor.data, kCpu, 0, tensor.ndim, kind, bits, 1, tensor.shape, nullptr, 0}};
}

}  // namespace extension::abi
