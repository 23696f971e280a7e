#include <stdexcept>

#include "nccl_bridge.h"

// The engine ignores NCCL's return codes, and would go on with gradients that were never summed.
// It does catch exceptions, and reports them as errors.
[[noreturn]] static void Refuse() {
  throw std::runtime_error(
      "MXNetError: this build of MXNet has no NCCL. Use the kvstore 'device', or install a build "
      "with NCCL: conda install \"mxnet=*=cuda*_nccl_*\"");
}

int mxnccl_available() { return 0; }

int mxnccl_ncclCommInitAll(void**, int, const int*) { Refuse(); }

// A destructor calls this one, so it must not throw.
int mxnccl_ncclCommDestroy(void*) { return 0; }

int mxnccl_ncclGroupStart() { Refuse(); }

int mxnccl_ncclGroupEnd() { Refuse(); }

int mxnccl_ncclBcast(void*, size_t, int, int, void*, void*) { Refuse(); }

int mxnccl_ncclReduce(const void*, void*, size_t, int, int, int, void*, void*) { Refuse(); }
