// The leading members of the threaded engine's classes, whose header the wheels do not ship.
// The pairing check ensures that they are only ever laid over a binary that we were built for.
#pragma once

#include <mxnet/base.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace mxnet_linalg::threaded {

// Shared by every array that one error reached. The first wait that throws the error empties it.
using ErrorSlot = std::shared_ptr<std::exception_ptr>;

struct QueuedAccess {
  QueuedAccess* next;
  void* operation;
  bool is_write;
};

// The engine's record of one array and its views.
struct Variable {
  void* vtable;
  size_t finished_writes;
  ErrorSlot error;
  std::mutex mutex;
  int running_reads;
  QueuedAccess* queue_end;
  QueuedAccess* next_write;
};

struct Operation {
  std::function<void()> function;
  std::vector<Variable*> reads;
  std::vector<Variable*> writes;
};

struct Engine {
  void* vtable;
  std::atomic<int> pending;
  std::atomic<bool> killed;
  std::atomic<bool> shutting_down;
  bool verbose;
  void* debug_state[2];
  std::mutex mutex;
  std::condition_variable finished;
  std::vector<ErrorSlot> errors;
};

// ThreadedEngine's own methods, and the virtual tables of its two subclasses.
void bulk_flush(Engine*) asm("_ZN5mxnet6engine14ThreadedEngine9BulkFlushEv");
void push(Engine*, Operation*, mxnet::Context, int priority,
          bool profiling) asm("_ZN5mxnet6engine14ThreadedEngine4PushEPNS0_3OprENS_7ContextEib");
void wait_for_variable(Engine*,
                       Variable*) asm("_ZN5mxnet6engine14ThreadedEngine10WaitForVarEPNS0_3VarE");
void wait_for_all(Engine*) asm("_ZN5mxnet6engine14ThreadedEngine10WaitForAllEv");
extern void* per_device_vtable[] asm("_ZTVN5mxnet6engine23ThreadedEnginePerDeviceE");
extern void* pooled_vtable[] asm("_ZTVN5mxnet6engine20ThreadedEnginePooledE");

// Both tables hold at least this many entries, and the three methods are among them.
constexpr int kVtableEntries = 16;

}  // namespace mxnet_linalg::threaded
