// The engine's copy between two dense arrays on the CPU.
#pragma once

#include <mxnet/ndarray.h>

#define ENGINE_COPY_DENSE \
  "_ZN5mxnet17CopyFromToDnsImplIN7mshadow3cpuES2_EEvRKNS_7NDArrayES5_NS_10RunContextE"

namespace extension::abi {

void copy_dense(const mxnet::NDArray& from, const mxnet::NDArray& to,
                mxnet::RunContext) asm(ENGINE_COPY_DENSE);

}  // namespace extension::abi
