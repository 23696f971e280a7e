// Where the policies meet each operation: as it is pushed, run, completed and waited for.
#include <pthread.h>

#include "open_engine.h"
#include "policy/lasting_errors.h"
#include "policy/scheduling.h"
#include "policy/write_roles.h"

namespace extension {
namespace hooks {

mxnet::OpStatePtr invoke(void* imperative, const mxnet::Context& context,
                         const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                         const abi::ArrayPointers& outputs) {
  const Invocation current(attributes.op, inputs, outputs);
  return abi::invoke(imperative, context, attributes, inputs, outputs);
}

void push_or_bulk(mxnet::Engine* engine, abi::PlainWork work, mxnet::Context context,
                  const abi::Variables& reads, const abi::Variables& writes,
                  mxnet::FnProperty property, int priority, const char* name) {
  if (property == mxnet::FnProperty::kNormal && priority == 0 && engine->bulk_size() > 0) {
    // The engine would end the bulk of another device only after we had added to it.
    thread_local mxnet::Context last = context;
    if (std::exchange(last, context) != context) engine->set_bulk_size(engine->set_bulk_size(0));
    note_bulked(reads, writes, name);
  }
  abi::push_or_bulk(engine, std::move(work), context, reads, writes, property, priority, name);
}

void push(mxnet::Engine* engine, abi::Operation* operation, mxnet::Context context, int priority,
          bool profiling) {
  errors::note_push(*operation);
  const PushedOperation pushed(*operation, context);
  abi::push(engine, operation, context, priority, profiling);
}

void execute(mxnet::Engine* engine, mxnet::RunContext context, abi::QueuedOperation* queued) {
  if (!errors::skip(*queued->operation)) return abi::execute(engine, context, queued);
  queued->is_profiled = false;
  note_completion(*queued->operation);
  abi::complete(engine, queued, nullptr);
}

void complete(mxnet::Engine* engine, abi::QueuedOperation* queued, const dmlc::Error* error) {
  error = errors::note_outcome(*queued->operation, error);
  note_completion(*queued->operation);
  abi::complete(engine, queued, error);
}

template <auto kStock>
void then_raise(mxnet::Engine* engine, abi::Variable* variable) {
  kStock(engine, variable);
  errors::raise_if_marked(*variable);
}

// The engine waits for all as it stops for a fork. An exception there would end the process, so
// errors stay unreported until the next wait.
thread_local bool is_forking = false;

void wait_for_all(mxnet::Engine* engine) {
  try {
    abi::wait_for_all(engine);
  } catch (...) {
    if (is_forking) return;
    errors::report_all();
    throw;
  }
  if (is_forking) return;
  if (const std::exception_ptr first = errors::report_all()) std::rethrow_exception(first);
}

}  // namespace hooks

Changes prepare_operation_hooks() {
  const auto forked = [] { hooks::is_forking = false; };
  // It runs before the engine's handler, which is older.
  pthread_atfork([] { hooks::is_forking = true; }, forked, forked);
  Changes changes{abi::redirect(ENGINE_EXECUTE, abi::execute, hooks::execute),
                  abi::redirect(ENGINE_COMPLETE, abi::complete, hooks::complete),
                  abi::redirect(ENGINE_INVOKE, abi::invoke, hooks::invoke)};
  for (void** table : {abi::per_device_vtable, abi::pooled_vtable}) {
    const auto replace = [&](auto* original, auto* ours) {
      changes.push_back(abi::override_method(table, abi::kEngineVtableEntries, original, ours));
    };
    replace(abi::push, hooks::push);
    replace(abi::push_or_bulk, hooks::push_or_bulk);
    replace(abi::wait_for_variable, hooks::then_raise<abi::wait_for_variable>);
    replace(abi::raise_error_of, hooks::then_raise<abi::raise_error_of>);
    replace(abi::wait_for_all, hooks::wait_for_all);
  }
  return changes;
}

}  // namespace extension
