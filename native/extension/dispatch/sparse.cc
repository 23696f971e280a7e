#include "dispatch/sparse.h"

#include <algorithm>

#include "dispatch/layouts.h"
#include "ops/checks/sparse.h"
#include "ops/tensor/selections.h"
#include "tensor/order.h"

namespace extension {
namespace sparse {

using abi::Arrays;
using abi::is_dense;
using mxnet::NDArray;
using mxnet::csr::kIdx;
using mxnet::csr::kIndPtr;

bool is_csr(const NDArray& array) { return array.storage_type() == mxnet::kCSRStorage; }
bool is_sparse(const NDArray& array) { return !array.is_none() && !is_dense(array); }
bool is_empty(const NDArray& array) {
  return std::count(array.shape().begin(), array.shape().end(), 0) > 0;
}

// A Tensor points to its lengths, which a sparse array's blobs hold only for a moment.
Tensor flat(const mxnet::TBlob& blob) {
  return {{nullptr, 0}, blob.dptr_, Type(blob.type_flag_), Index(blob.Size())};
}

void run_check(SparseCheck check, const abi::Attributes& attributes, const Arrays& inputs) {
  std::vector<StoredArray> stored;
  for (const NDArray& array : inputs) {
    stored.push_back({abi::view_of(array.shape()), flat(array.data()),
                      is_csr(array) ? flat(array.aux_data(kIdx)) : Tensor{}});
  }
  try {
    check(stored, Keywords(&attributes));
  } catch (const Refusal& refusal) {
    throw dmlc::Error("MXNetError: " + attributes.op->name + ": " + refusal.what());
  }
}

void clear(const NDArray& array) {
  if (is_dense(array)) return fill_with_zeros(abi::to_tensor(array));
  array.set_aux_shape(is_csr(array) ? int(kIdx) : int(mxnet::rowsparse::kIdx), mshadow::Shape1(0));
}

// Stock operators leave the columns of a row in any order, room that they did not use counted as
// elements, and a matrix of zeros without its row offsets.
void tidy_csr(const NDArray& matrix) {
  const Index rows = matrix.shape()[0];
  if (!matrix.storage_initialized()) {
    matrix.CheckAndAllocAuxData(kIndPtr, mshadow::Shape1(rows + 1));
    return fill_with_zeros(flat(matrix.aux_data(kIndPtr)));
  }
  if (matrix.aux_type(kIdx) != mshadow::kInt64 || matrix.aux_type(kIndPtr) != mshadow::kInt64)
    return;
  const auto* const starts = flat(matrix.aux_data(kIndPtr)).as<std::int64_t>();
  auto* const columns = flat(matrix.aux_data(kIdx)).as<std::int64_t>();
  const Tensor values = flat(matrix.data());
  const Index stored = sort_columns(rows, starts, columns, values);
  if (stored < values.size) matrix.set_aux_shape(kIdx, mshadow::Shape1(stored));
}

NDArray dense_like(const NDArray& array) {
  return NDArray(array.shape(), array.ctx(), false, array.dtype());
}

// The stock gradient of an embedding passes over all its rows, however few were read.
bool sum_read_rows(const Arrays& in, const abi::Requests& requests, const Arrays& outputs) {
  constexpr int kRows = mxnet::rowsparse::kIdx, kRowsPerSortedIndex = 8;
  const NDArray& gradient = outputs[1];
  if (requests != abi::Requests{mxnet::kNullOp, mxnet::kWriteTo} || any_of(in, is_sparse) ||
      any_of(in, is_empty) || gradient.storage_type() != mxnet::kRowSparseStorage ||
      gradient.dtype() != mshadow::kFloat32 || in[0].dtype() != mshadow::kFloat32 ||
      gradient.aux_type(kRows) != mshadow::kInt64 ||
      in[1].shape().Size() * kRowsPerSortedIndex > size_t(gradient.shape()[0])) {
    return false;
  }
  std::vector<Index> indices = whole_numbers(abi::to_tensor(in[1]));
  const std::vector<Index> rows = kernels::replace_by_ranks(indices);
  if (rows.front() < 0 || rows.back() >= gradient.shape()[0]) return false;
  gradient.CheckAndAlloc({mshadow::Shape1(rows.size())});
  std::copy(rows.begin(), rows.end(), flat(gradient.aux_data(kRows)).as<std::int64_t>());
  kernels::add_rows({1, Index(rows.size()), gradient.shape()[1], std::move(indices)},
                    abi::to_tensor(in[0]).as<float>(), flat(gradient.data()).as<float>(), true);
  return true;
}

struct Shielded {
  GeneralFunction stock;
  SparseCheck check;
  // A sum over an axis, which is zero if an input is empty.
  bool is_product;
  // An output may be exactly an input.
  bool works_in_place;
  bool is_embedding_gradient;

  void operator()(const abi::Attributes& attributes, const mxnet::OpContext& context,
                  const Arrays& inputs, const abi::Requests& requests,
                  const Arrays& outputs) const {
    if (!any_of(inputs, is_sparse) && !any_of(outputs, is_sparse)) {
      return stock(attributes, context, inputs, requests, outputs);
    }
    Arrays in = inputs;
    for (NDArray& array : in) {
      if (abi::is_blocked(array)) array = array.Reorder2Default();
    }
    if (check) run_check(check, attributes, in);

    const bool has_nothing_to_compute =
        !outputs.empty() && std::all_of(outputs.begin(), outputs.end(), is_empty);
    if (has_nothing_to_compute || (is_product && any_of(in, is_empty))) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (requests[i] == mxnet::kWriteTo) clear(outputs[i]);
      }
    } else if (!is_embedding_gradient || !sum_read_rows(in, requests, outputs)) {
      run_staged(attributes, context, in, requests, outputs);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (requests[i] != mxnet::kNullOp && is_csr(outputs[i])) tidy_csr(outputs[i]);
    }
  }

  bool needs_staging(const NDArray& output, mxnet::OpReqType request, const Arrays& in) const {
    if (request == mxnet::kNullOp || !is_dense(output)) return false;
    if (request == mxnet::kAddTo) return true;
    if (request != mxnet::kWriteInplace) return false;
    return !works_in_place || std::any_of(in.begin(), in.end(), [&](const NDArray& input) {
      return is_dense(input) && input.var() == output.var() &&
             !identical(abi::to_tensor(input), abi::to_tensor(output));
    });
  }

  // A dense result that is to be added, or that overlaps an input, is computed apart.
  void run_staged(const abi::Attributes& attributes, const mxnet::OpContext& context,
                  const Arrays& in, const abi::Requests& requests, const Arrays& outputs) const {
    Arrays out = outputs;
    abi::Requests plain = requests;
    for (size_t i = 0; i < out.size(); ++i) {
      if (requests[i] != mxnet::kNullOp && abi::is_blocked(out[i])) abi::reorder_in_place(out[i]);
      if (!needs_staging(out[i], requests[i], in)) continue;
      out[i] = dense_like(out[i]);
      clear(out[i]);
      plain[i] = mxnet::kWriteTo;
    }
    stock(attributes, context, in, plain, out);
    for (size_t i = 0; i < out.size(); ++i) {
      if (plain[i] == requests[i]) continue;
      const auto commit = requests[i] == mxnet::kAddTo ? add_to : copy_to;
      commit(abi::to_tensor(outputs[i]), abi::to_tensor(out[i]));
    }
  }
};

}  // namespace sparse

GeneralFunction shield_sparse_calls(const nnvm::Op* op, const GeneralFunction& stock) {
  const bool is_product = op->name == "dot" || op->name == "_backward_dot";
  // A copy would make these cost as much as their dense forms.
  const bool works_in_place =
      op->name.find("_update") != std::string::npos || op->name.rfind("elemwise_", 0) == 0;
  return GeneralFunction::of(sparse::Shielded{stock, sparse_check_for(op->name), is_product,
                                              works_in_place, op->name == "_backward_Embedding"});
}

}  // namespace extension
