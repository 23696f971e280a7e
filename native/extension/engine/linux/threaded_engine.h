// The leading members of the threaded engine's classes, whose header the wheels do not ship.
#pragma once

#include <mxnet/engine.h>
#include <mxnet/op_attr_types.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "engine/headers/attributes.h"

namespace extension::abi {

// Shared by every array that one error reached. While it is full, the engine skips the operations
// on them. The first wait that throws the error empties it.
using ErrorSlot = std::shared_ptr<std::exception_ptr>;

// The engine's record of one array and its views.
struct Variable {
  void* vtable;
  size_t finished_writes;
  ErrorSlot error;
};

inline Variable* variable_of(const mxnet::NDArray& array) {
  return array.is_none() ? nullptr : reinterpret_cast<Variable*>(array.var());
}

struct Operation {
  AnyFunction function;
  std::vector<Variable*> reads;
  std::vector<Variable*> writes;
  mxnet::FnProperty property;
  // This and `writes_by_role` are ours, in what is padding to the engine.
  std::uint32_t earlier_reports;
  std::string name;
  bool is_temporary;
  bool is_wait;
  std::uint16_t writes_by_role[3];
  ErrorSlot error;
};

// The name of an operation that runs several calls of a graph, or of a backward pass.
constexpr char kBulkName[] = "ImperativeBulk";

// One push of an operation.
struct QueuedOperation {
  std::atomic<int> missing_dependencies;
  Operation* operation;
  mxnet::Context context;
  int priority;
  bool is_profiled;
};

// ThreadedEngine's virtual methods, and the virtual tables of its two subclasses.
void push(mxnet::Engine*, Operation*, mxnet::Context, int priority,
          bool profiling) asm("_ZN5mxnet6engine14ThreadedEngine4PushEPNS0_3OprENS_7ContextEib");
void wait_for_variable(mxnet::Engine*,
                       Variable*) asm("_ZN5mxnet6engine14ThreadedEngine10WaitForVarEPNS0_3VarE");
void wait_for_all(mxnet::Engine*) asm("_ZN5mxnet6engine14ThreadedEngine10WaitForAllEv");
void raise_error_of(mxnet::Engine*,
                    Variable*) asm("_ZN5mxnet6engine14ThreadedEngine5ThrowEPNS0_3VarE");
using Work = Function<void(mxnet::RunContext, mxnet::engine::CallbackOnComplete)>;
using Variables = std::vector<mxnet::Engine::VarHandle>;
void push_work(mxnet::Engine*, Work, mxnet::Context, const Variables& reads, const Variables& writes, mxnet::FnProperty, int priority, const char* name, bool is_wait) asm(
    "_ZN5mxnet6engine14ThreadedEngine9PushAsyncESt8functionIFvNS_10RunContextENS0_"
    "18CallbackOnCompleteEEENS_7ContextERKSt6vectorIPNS0_3VarESaISA_EESE_NS_10FnPropertyEiPKcb");
using PlainWork = Function<void(mxnet::RunContext)>;
void push_or_bulk(mxnet::Engine*, PlainWork, mxnet::Context, const Variables& reads, const Variables& writes, mxnet::FnProperty, int priority, const char* name) asm(
    "_ZN5mxnet6engine14ThreadedEngine8PushSyncESt8functionIFvNS_10RunContextEEENS_"
    "7ContextERKSt6vectorIPNS0_3VarESaIS9_EESD_NS_10FnPropertyEiPKc");
extern void* per_device_vtable[] asm("_ZTVN5mxnet6engine23ThreadedEnginePerDeviceE");
extern void* pooled_vtable[] asm("_ZTVN5mxnet6engine20ThreadedEnginePooledE");
// Both tables hold at least this many entries, and those methods are among them.
constexpr int kEngineVtableEntries = 17;

inline bool is_threaded(const mxnet::Engine* engine) {
  // An object points past the offset and the type that a table starts with.
  void** const methods = *reinterpret_cast<void** const*>(engine);
  return methods == per_device_vtable + 2 || methods == pooled_vtable + 2;
}

#define ENGINE_EXECUTE \
  "_ZN5mxnet6engine14ThreadedEngine15ExecuteOprBlockENS_10RunContextEPNS0_8OprBlockE"
void execute(mxnet::Engine*, mxnet::RunContext, QueuedOperation*) asm(ENGINE_EXECUTE);

#define ENGINE_COMPLETE \
  "_ZN5mxnet6engine14ThreadedEngine16OnCompleteStaticEPNS_6EngineEPvPKN4dmlc5ErrorE"
void complete(mxnet::Engine*, QueuedOperation*, const dmlc::Error*) asm(ENGINE_COMPLETE);

// What MXImperativeInvoke and MXImperativeInvokeEx share. It makes the outputs if none are given.
#define ENGINE_CALL "_Z22MXImperativeInvokeImplPviPS_PiPS0_iPPKcS5_"
void call(const nnvm::Op*, int input_count, mxnet::NDArray** inputs, int* output_count,
          mxnet::NDArray*** outputs, int keyword_count, const char** names,
          const char** values) asm(ENGINE_CALL);

// Imperative::Invoke, through which every call of a single operator goes.
#define ENGINE_INVOKE                                                                          \
  "_ZN5mxnet10Imperative6InvokeERKNS_7ContextERKN4nnvm9NodeAttrsERKSt6vectorIPNS_7NDArrayESaI" \
  "SA_EESE_"
using ArrayPointers = std::vector<mxnet::NDArray*>;
mxnet::OpStatePtr invoke(void* imperative, const mxnet::Context&, const Attributes&,
                         const ArrayPointers& inputs,
                         const ArrayPointers& outputs) asm(ENGINE_INVOKE);

// Imperative::InvokeOp, which queues such a call, or a node of a graph without static memory.
#define ENGINE_QUEUE                                                                             \
  "_ZN5mxnet10Imperative8InvokeOpERKNS_7ContextERKN4nnvm9NodeAttrsERKSt6vectorIPNS_7NDArrayESaI" \
  "SA_EESE_RKS8_INS_9OpReqTypeESaISF_EENS_12DispatchModeENS_10OpStatePtrE"
mxnet::OpStatePtr queue(void* imperative, const mxnet::Context&, const Attributes&,
                        const ArrayPointers& inputs, const ArrayPointers& outputs, const Requests&,
                        mxnet::DispatchMode, mxnet::OpStatePtr state) asm(ENGINE_QUEUE);

}  // namespace extension::abi
