// Operators write wherever a sparse array's indices say, so a file's must lie inside its array.
#include <algorithm>

#include "engine/linux/files.h"
#include "open_engine.h"

namespace extension {
namespace loads {

bool are_within(const mxnet::TBlob& indices, Index limit) {
  const Tensor all = abi::to_tensor(indices);
  return with_elements(all.type, all.data, [&](auto* first) {
    return std::all_of(first, first + all.size, [&](double at) { return at >= 0 && at < limit; });
  });
}

bool is_sound(const mxnet::NDArray& array) {
  if (array.is_none() || abi::is_dense(array) || array.ctx().dev_mask() != mxnet::cpu::kDevMask ||
      !array.storage_initialized()) {
    return true;
  }
  const mxnet::TShape &shape = array.shape(), &stored = array.storage_shape();
  if (array.storage_type() == mxnet::kRowSparseStorage) {
    return stored.ndim() == shape.ndim() &&
           std::equal(shape.begin() + 1, shape.end(), stored.begin() + 1) &&
           are_within(array.aux_data(mxnet::rowsparse::kIdx), shape[0]);
  }
  const Tensor starts = abi::to_tensor(array.aux_data(mxnet::csr::kIndPtr));
  return shape.ndim() == 2 && starts.size == shape[0] + 1 &&
         are_within(array.aux_data(mxnet::csr::kIdx), shape[1]) &&
         are_within(array.aux_data(mxnet::csr::kIndPtr), stored[0] + 1) &&
         with_elements(starts.type, starts.data,
                       [&](auto* first) { return std::is_sorted(first, first + starts.size); });
}

bool load_array(mxnet::NDArray* array, dmlc::Stream* stream) {
  if (!array->Load(stream)) return false;
  if (is_sound(*array)) return true;
  throw dmlc::Error("MXNetError: a saved sparse array has damaged indices");
}

}  // namespace loads

Changes prepare_load_checks() {
  return {abi::redirect(abi::kLoadArray, reinterpret_cast<void*>(loads::load_array))};
}

}  // namespace extension
