// Between the engine's arrays and Tensors.
#pragma once

#include "windows/engine.h"

namespace extension::abi {

Tensor to_tensor(const Blob& blob);
// Its `data` is null if its shape is unknown.
Tensor to_tensor(const Array& array);

inline bool is_dense(const Array& array) { return array.chunk.object && array.storage == 0; }

// Tensors as the arguments of a stock function.
class Blobs {
 public:
  template <class Tensors>
  explicit Blobs(const Tensors& tensors) : blobs_(tensors.size()) {
    for (size_t i = 0; i < blobs_.size(); ++i) describe(blobs_[i], tensors[i]);
  }
  Blobs(const Blobs&) = delete;
  ~Blobs();
  Vector<Blob> view() { return Vector<Blob>::view_of(blobs_); }

 private:
  static void describe(Blob& blob, const Tensor& tensor);

  std::vector<Blob> blobs_;
};

}  // namespace extension::abi
