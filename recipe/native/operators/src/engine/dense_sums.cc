#include "engine/dense_sums.h"

#include <mxnet/op_attr_types.h>

#include <algorithm>
#include <cstring>

#include "engine/attributes.h"

namespace mxnet_linalg {

using Arrays = std::vector<mxnet::NDArray>;
using DenseFunction = void(const nnvm::NodeAttrs&, const mxnet::OpContext&,
                           const std::vector<mxnet::TBlob>&, const std::vector<mxnet::OpReqType>&,
                           const std::vector<mxnet::TBlob>&);

// NDArray::Chunk::IsMKLDNN, and the engine's own way to run a dense function on NDArrays.
bool has_onednn_layout(const void* chunk) asm("_ZNK5mxnet7NDArray5Chunk8IsMKLDNNEv");
void run_dense(DenseFunction*, const nnvm::NodeAttrs&, const mxnet::OpContext&, const Arrays&, const std::vector<mxnet::OpReqType>&, const Arrays&) asm(
    "_ZN5mxnet15FallBackComputeIPFvRKN4nnvm9NodeAttrsERKNS_9OpContextERKSt6vectorINS_5TBlobESaIS9_"
    "EERKS8_INS_9OpReqTypeESaISE_EESD_ES2_EEvT_RKT0_S7_RKS8_INS_7NDArrayESaISP_EESI_ST_");

namespace {

bool is_plain(const mxnet::NDArray& array) {
  if (array.storage_type() != mxnet::kDefaultStorage) return false;
  if (array.dtype() != mshadow::kFloat32 && array.dtype() != mshadow::kFloat64) return false;
  // An NDArray starts with the pointer to its chunk.
  const void* chunk;
  std::memcpy(&chunk, &array, sizeof(chunk));
  return !has_onednn_layout(chunk);
}

}  // namespace

void route_dense_sums() {
  // A copy, as the registry's tables move when a plugin adds operators.
  static const auto* dense =
      new mxnet::FCompute(*find_attribute<mxnet::FCompute>("add_n", "FCompute<cpu>"));
  auto* general = find_attribute<mxnet::FComputeEx>("add_n", "FComputeEx<cpu>");
  *general = [stock = *general](const nnvm::NodeAttrs& attributes, const mxnet::OpContext& context,
                                const Arrays& inputs, const std::vector<mxnet::OpReqType>& requests,
                                const Arrays& outputs) {
    if (inputs.size() != 2 || !std::all_of(inputs.begin(), inputs.end(), is_plain) ||
        !is_plain(outputs[0])) {
      return stock(attributes, context, inputs, requests, outputs);
    }
    run_dense([](const auto&... arguments) { (*dense)(arguments...); }, attributes, context, inputs,
              requests, outputs);
  };
}

}  // namespace mxnet_linalg
