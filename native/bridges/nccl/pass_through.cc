#include <cstdlib>

#include "nccl_bridge.h"

extern "C" {
decltype(mxnccl_ncclCommInitAll) ncclCommInitAll;
decltype(mxnccl_ncclCommDestroy) ncclCommDestroy;
decltype(mxnccl_ncclGroupStart) ncclGroupStart;
decltype(mxnccl_ncclGroupEnd) ncclGroupEnd;
decltype(mxnccl_ncclBcast) ncclBcast;
decltype(mxnccl_ncclReduce) ncclReduce;
}

// MXNet drives several GPUs from one process, which can deadlock in NCCL's GROUP mode.
[[gnu::constructor]] static void DefaultToParallelLaunch() {
  setenv("NCCL_LAUNCH_MODE", "PARALLEL", /*overwrite=*/0);
}

int mxnccl_available() { return 1; }

int mxnccl_ncclCommInitAll(void** comms, int count, const int* devices) {
  return ncclCommInitAll(comms, count, devices);
}

int mxnccl_ncclCommDestroy(void* comm) { return ncclCommDestroy(comm); }

int mxnccl_ncclGroupStart() { return ncclGroupStart(); }

int mxnccl_ncclGroupEnd() { return ncclGroupEnd(); }

int mxnccl_ncclBcast(void* buffer, size_t count, int type, int root, void* comm, void* stream) {
  return ncclBcast(buffer, count, type, root, comm, stream);
}

int mxnccl_ncclReduce(const void* input, void* output, size_t count, int type, int op, int root,
                      void* comm, void* stream) {
  return ncclReduce(input, output, count, type, op, root, comm, stream);
}
