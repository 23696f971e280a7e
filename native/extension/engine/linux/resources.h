// The engine's threads and CPU memory.
#pragma once

#include <mxnet/op_attr_types.h>
#include <mxnet/storage.h>

namespace extension::abi {

// The leading members of engine::OpenMP.
struct ThreadSettings {
  bool enabled;
  int most_threads;
};
ThreadSettings* thread_settings() asm("_ZN5mxnet6engine6OpenMP3GetEv");

#define ENGINE_START_WORKER "_ZN5mxnet6engine6OpenMP22on_start_worker_threadEb"
void start_worker(ThreadSettings*, bool uses_openmp) asm(ENGINE_START_WORKER);

// Most stock loops ask this how many threads to use. oneDNN does not.
#define ENGINE_LOOP_THREADS "_ZNK5mxnet6engine6OpenMP28GetRecommendedOMPThreadCountEb"
int loop_threads(const ThreadSettings*, bool without_reserved) asm(ENGINE_LOOP_THREADS);

// The manager of CPU memory, whose methods call posix_memalign and free.
#define ENGINE_CPU_STORAGE "N5mxnet7storage19NaiveStorageManagerINS0_16CPUDeviceStorageEE"
extern void* storage_vtable[] asm("_ZTV" ENGINE_CPU_STORAGE "E");
constexpr int kStorageVtableEntries = 6;
using Allocation = mxnet::Storage::Handle;
void allocate(void*, Allocation*) asm("_Z" ENGINE_CPU_STORAGE "5AllocEPNS_7Storage6HandleE");
void release(void*, Allocation) asm("_Z" ENGINE_CPU_STORAGE "4FreeENS_7Storage6HandleE");
void release_now(void*, Allocation) asm("_Z" ENGINE_CPU_STORAGE "10DirectFreeENS_7Storage6HandleE");
void release_all(void*) asm("_ZN5mxnet7storage14StorageManager10ReleaseAllEv");

#define ENGINE_RESOURCES "_ZN5mxnet15ResourceManager3GetEv"

// What a resource of temporary space points to.
struct SpaceAllocator {
  mxnet::Context context;
  Allocation memory, host_memory;
};

}  // namespace extension::abi
