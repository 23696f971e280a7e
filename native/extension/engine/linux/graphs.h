// The engine's classes that run graphs, whose headers the wheels do not ship.
#pragma once

#include <mxnet/executor.h>
#include <nnvm/symbolic.h>

#include "engine/linux/threaded_engine.h"

namespace extension::abi {

#define ENGINE_MAKE_CACHED "_ZN5mxnet8CachedOpC1ERKN4nnvm6SymbolERKSt6vectorISt4pairISsSsESaIS7_EE"
void make_cached(void*, const nnvm::Symbol&, const void* flags) asm(ENGINE_MAKE_CACHED);
#define ENGINE_DESTROY_CACHED "_ZN5mxnet8CachedOpD1Ev"
void destroy_cached(void*) asm(ENGINE_DESTROY_CACHED);
#define ENGINE_WATCH_CACHED "_ZN5mxnet8CachedOp14RegisterOpHookERKSt8functionIFvPKcS3_PvEEb"
void watch_cached(void*, const void* callback, bool all) asm(ENGINE_WATCH_CACHED);
mxnet::OpStatePtr
run_cached(void*, const void* shared, const ArrayPointers& inputs, const ArrayPointers& outputs) asm(
    "_ZN5mxnet8CachedOp7ForwardERKSt10shared_ptrIS0_ERKSt6vectorIPNS_7NDArrayESaIS7_EESB_");
extern void* cached_vtable[] asm("_ZTVN5mxnet8CachedOpE");
constexpr int kCachedVtableEntries = 6;

void run_executor(mxnet::Executor*,
                  bool is_training) asm("_ZN5mxnet4exec13GraphExecutor7ForwardEb");
void delete_executor(mxnet::Executor*) asm("_ZN5mxnet4exec13GraphExecutorD0Ev");
void watch_executor(mxnet::Executor*, const void* callback, bool all) asm(
    "_ZN5mxnet4exec13GraphExecutor18SetMonitorCallbackERKSt8functionIFvPKcPvEEb");
nnvm::Symbol graph_of(mxnet::Executor*) asm("_ZN5mxnet4exec13GraphExecutor18GetOptimizedSymbolEv");
extern void* executor_vtable[] asm("_ZTVN5mxnet4exec13GraphExecutorE");
constexpr int kExecutorVtableEntries = 15;

#define ENGINE_SET_PROFILING "_ZN5mxnet8profiler8Profiler8SetStateENS1_13ProfilerStateE"
void set_profiling(void*, int is_on) asm(ENGINE_SET_PROFILING);

// The named sets of rules, such as "MKLDNN", by which the engine fuses graphs itself.
using Backend = std::shared_ptr<void>;
#define ENGINE_FIND_BACKEND "_ZN5mxnet2op23SubgraphBackendRegistry18GetSubgraphBackendERKSs"
Backend& find_backend(void* registry, const std::string& name) asm(ENGINE_FIND_BACKEND);
Backend add_backend(void* registry, const std::string& name) asm(
    "_ZN5mxnet2op23SubgraphBackendRegistry20__REGISTER_BACKEND__ERKSs");

}  // namespace extension::abi
