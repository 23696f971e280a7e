// The functions that move an array's values, or its layout, outside any operator.
#pragma once

#include <mxnet/ndarray.h>

namespace extension::abi {

#define ENGINE_COPY_DENSE \
  "_ZN5mxnet17CopyFromToDnsImplIN7mshadow3cpuES2_EEvRKNS_7NDArrayES5_NS_10RunContextE"
void copy_dense(const mxnet::NDArray& from, const mxnet::NDArray& to,
                mxnet::RunContext) asm(ENGINE_COPY_DENSE);

#define ENGINE_COPY_IN "_ZNK5mxnet7NDArray15SyncCopyFromCPUEPKvm"
#define ENGINE_COPY_PART "_ZN5mxnet7NDArray19SyncCopyFromNDArrayERKS0_ii"
#define ENGINE_COPY_OUT "_ZNK5mxnet7NDArray13SyncCopyToCPUEPvm"
#define ENGINE_SAVE "_ZNK5mxnet7NDArray4SaveEPN4dmlc6StreamE"
#define ENGINE_LEND "_ZNK5mxnet7NDArray8ToDLPackEv"
// The engine calls this on what an operator will write.
#define ENGINE_FORGET_LAYOUT "_ZN5mxnet7NDArray20InvalidateMKLDNNDataEv"
// Layers queue this for their weights, to spare reordering them at each call.
#define ENGINE_PACK_WEIGHTS "_ZN5mxnet7NDArray5Chunk17MKLDNNDataReorderERKN4dnnl6memory4descE"

}  // namespace extension::abi
