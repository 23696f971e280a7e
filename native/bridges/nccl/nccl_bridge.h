// The NCCL routines that the engine imports, under the prefix mxnccl_. A real NCCL in the same
// process therefore neither shadows this library nor is shadowed by it.
#ifndef MXNET_NCCL_BRIDGE_H
#define MXNET_NCCL_BRIDGE_H

#include <cstddef>

// Enumerations are int and handles are void*, so that building needs no CUDA headers.
extern "C" {
// 1 if NCCL is behind this library, 0 for the stand-in.
int mxnccl_available();
int mxnccl_ncclCommInitAll(void** comms, int count, const int* devices);
int mxnccl_ncclCommDestroy(void* comm);
int mxnccl_ncclGroupStart();
int mxnccl_ncclGroupEnd();
int mxnccl_ncclBcast(void* buffer, size_t count, int type, int root, void* comm, void* stream);
int mxnccl_ncclReduce(const void* input, void* output, size_t count, int type, int op, int root,
                      void* comm, void* stream);
}

#endif  // MXNET_NCCL_BRIDGE_H
