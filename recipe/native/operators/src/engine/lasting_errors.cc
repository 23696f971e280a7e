// Once the engine has raised a LastingError, an array that the error reached keeps raising it if
//  - the failed or skipped operation is the only write that it ever had, so it holds no values; or
//  - reading it is what raised the error, and nothing has written to it since.
// New arrays computed from the first kind are of the first kind too. Arrays that merely missed an
// update, such as a model's weights, stay usable, so that a program can catch the error and go on.
#include "engine/lasting_errors.h"

#include <mxnet/c_api.h>
#include <mxnet/engine.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "engine/loaded_binary.h"
#include "engine/threaded_engine.h"

namespace mxnet_linalg {
namespace {

using threaded::ErrorSlot;
using threaded::Variable;

// Counts queued writes too. The caller holds the variable's mutex.
size_t write_count(const Variable& variable) {
  size_t count = variable.finished_writes;
  for (auto* access = variable.next_write; access && access != variable.queue_end;
       access = access->next) {
    count += access->is_write;
  }
  return count;
}

bool is_lasting(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const LastingError&) {
    return true;
  } catch (...) {
    return false;
  }
}

// The lasting errors that the engine has raised and forgotten.
class RaisedErrors {
 public:
  // Keeps programs that never saw such an error off the lock.
  bool any() const { return any_.load(std::memory_order_relaxed); }

  // `reader` is the array whose read raised the error, if any.
  void remember(const ErrorSlot& slot, std::exception_ptr error, Variable* reader) {
    const std::lock_guard lock(mutex_);
    records_.erase(std::remove_if(records_.begin(), records_.end(),
                                  [](const Record& record) { return record.slot.expired(); }),
                   records_.end());
    size_t reader_writes = 0;
    if (reader) {
      const std::lock_guard reader_lock(reader->mutex);
      reader_writes = reader->finished_writes;
    }
    records_.push_back({slot, slot.get(), std::move(error), reader, reader_writes});
    any_ = true;
  }

  std::exception_ptr error_of(Variable& variable) {
    const std::lock_guard lock(mutex_);
    const std::lock_guard variable_lock(variable.mutex);
    const Record* record = record_of(variable);
    if (!record) return nullptr;
    const size_t writes = variable.finished_writes;
    const bool raised_it = record->reader == &variable && record->reader_writes == writes;
    return writes == 1 || raised_it ? record->error : nullptr;
  }

  void pass_on(const threaded::Operation& operation) {
    const ErrorSlot slot = slot_of_valueless_input(operation);
    if (!slot) return;
    for (Variable* output : operation.writes) {
      const std::lock_guard lock(output->mutex);
      if (write_count(*output) == 0) output->error = slot;
    }
  }

 private:
  struct Record {
    std::weak_ptr<std::exception_ptr> slot;
    const void* slot_address;
    std::exception_ptr error;
    const Variable* reader;
    size_t reader_writes;
  };

  const Record* record_of(const Variable& variable) const {
    const void* address = variable.error.get();
    if (!address) return nullptr;
    const auto found = std::find_if(records_.begin(), records_.end(), [&](const Record& record) {
      return record.slot_address == address && !record.slot.expired();
    });
    return found == records_.end() ? nullptr : &*found;
  }

  ErrorSlot slot_of_valueless_input(const threaded::Operation& operation) {
    const std::lock_guard lock(mutex_);
    for (Variable* input : operation.reads) {
      const std::lock_guard input_lock(input->mutex);
      if (input->finished_writes > 1 || write_count(*input) != 1) continue;
      if (const Record* record = record_of(*input)) return record->slot.lock();
    }
    return nullptr;
  }

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<Record> records_;
};

// Never destroyed: the engine still pushes operations while the process exits.
RaisedErrors& raised_errors() {
  static auto* errors = new RaisedErrors;
  return *errors;
}

void lasting_push(threaded::Engine* engine, threaded::Operation* operation, mxnet::Context context,
                  int priority, bool profiling) {
  if (raised_errors().any()) {
    // Operations held back for bulk execution come first.
    threaded::bulk_flush(engine);
    raised_errors().pass_on(*operation);
  }
  threaded::push(engine, operation, context, priority, profiling);
}

// Waits as the engine does, but leaves the variable's error, if any, in the slot that it returns.
ErrorSlot wait_without_raising(threaded::Engine* engine, Variable* variable) {
  threaded::bulk_flush(engine);
  std::unique_lock variable_lock(variable->mutex);
  if (variable->next_write) {
    variable_lock.unlock();
    struct Waiter {
      threaded::Engine* engine;
      bool done;
    } waiter{engine, false};
    const auto wake = [](void*, void* on_complete, void* argument) {
      auto& [engine, done] = *static_cast<Waiter*>(argument);
      std::condition_variable& finished = engine->finished;
      {
        const std::lock_guard lock(engine->mutex);
        done = true;
      }
      finished.notify_all();
      (*static_cast<mxnet::engine::CallbackOnComplete*>(on_complete))();
    };
    const mxnet::Context cpu = mxnet::Context::CPU();
    if (MXEnginePushAsync(wake, &waiter, nullptr, &cpu, &variable, 1, nullptr, 0, nullptr, 0,
                          "WaitForVar", /*wait=*/true) != 0) {
      throw dmlc::Error(MXGetLastError());
    }
    std::unique_lock lock(engine->mutex);
    engine->finished.wait(lock, [&] { return waiter.done || engine->killed; });
  }
  return variable->error;
}

// Operations that depend on a failure are skipped only while its slot is full, so let those in the
// queue pass first. The wait is limited, as the caller may itself be a custom operator.
void let_queue_drain(threaded::Engine* engine) {
  std::unique_lock lock(engine->mutex);
  engine->finished.wait_for(lock, std::chrono::seconds(2), [&] { return engine->pending == 0; });
}

void lasting_wait_for_variable(threaded::Engine* engine, Variable* variable) {
  const ErrorSlot slot = wait_without_raising(engine, variable);
  if (const std::exception_ptr error = slot ? *slot : nullptr) {
    if (is_lasting(error)) {
      let_queue_drain(engine);
      raised_errors().remember(slot, error, variable);
    }
    *slot = nullptr;
    std::rethrow_exception(error);
  }
  if (!raised_errors().any()) return;
  if (const auto error = raised_errors().error_of(*variable)) std::rethrow_exception(error);
}

// The engine's own wait empties every slot, so look at them just before it.
void lasting_wait_for_all(threaded::Engine* engine) {
  threaded::bulk_flush(engine);
  {
    std::unique_lock lock(engine->mutex);
    engine->finished.wait(lock, [&] { return engine->pending == 0 || engine->killed; });
    for (const ErrorSlot& slot : engine->errors) {
      if (*slot && is_lasting(*slot)) raised_errors().remember(slot, *slot, nullptr);
    }
  }
  threaded::wait_for_all(engine);
}

template <class Method>
void override_method(Method* original, Method* replacement) {
  for (void** table : {threaded::per_device_vtable, threaded::pooled_vtable}) {
    void** end = table + threaded::kVtableEntries;
    void** entry = std::find(table, end, reinterpret_cast<void*>(original));
    if (entry == end) throw std::runtime_error("the engine's virtual table is not as expected");
    overwrite_relocated_pointer(entry, reinterpret_cast<void*>(replacement));
  }
}

}  // namespace

void make_errors_last() {
  override_method(threaded::push, lasting_push);
  override_method(threaded::wait_for_variable, lasting_wait_for_variable);
  override_method(threaded::wait_for_all, lasting_wait_for_all);
}

}  // namespace mxnet_linalg
