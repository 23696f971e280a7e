// An operation that fails, or is skipped, leaves a mark on what it would have written. An operation
// is skipped if it reads an array that holds no values, or if it was pushed before the failure was
// reported and touches any marked array. A write that runs clears the mark.
//
// So the outcome depends only on the order of the program, and nothing waits. The engine's own
// dependencies guard each mark, and it sees none of these errors itself.
#include "policy/lasting_errors.h"

#include <algorithm>
#include <mutex>

#include "abi/arrays.h"
#include "abi/loaded_binary.h"
#include "abi/threaded_engine.h"
#include "policy/short_calls.h"

namespace extension {
namespace lasting {
namespace {

using abi::Operation;
using abi::Variable;

std::atomic<bool> any_failure{false};
std::atomic<std::uint32_t> reports{0};

struct Failure {
  explicit Failure(std::exception_ptr cause) : error(std::move(cause)) {}

  // Returns whether this was the first report.
  bool report() {
    std::uint32_t none = 0;
    return report_number == 0 && report_number.compare_exchange_strong(none, ++reports);
  }
  bool was_reported_before(const Operation& operation) const {
    return report_number != 0 && report_number <= operation.earlier_reports;
  }

  const std::exception_ptr error;
  std::atomic<std::uint32_t> report_number{0};
  // The array whose read reported it.
  std::atomic<const Variable*> reader{nullptr};
};

// Rides on a variable as the deleter of an empty error slot.
struct Mark {
  void operator()(std::exception_ptr* slot) const { delete slot; }

  std::shared_ptr<Failure> failure;
  bool is_valueless;
};

const Mark* mark_of(const Variable& variable) { return std::get_deleter<Mark>(variable.error); }

// What waitall() has yet to report. Never destroyed, as the engine waits while the process exits.
struct Unreported {
  std::mutex mutex;
  std::vector<std::shared_ptr<Failure>> failures;
}& unreported = *new Unreported;

std::shared_ptr<Failure> new_failure(std::exception_ptr error) {
  const auto is_reported = [](const auto& failure) { return failure->report_number != 0; };
  const std::lock_guard lock(unreported.mutex);
  auto& all = unreported.failures;
  all.erase(std::remove_if(all.begin(), all.end(), is_reported), all.end());
  return all.emplace_back(std::make_shared<Failure>(std::move(error)));
}

bool is_among(std::uint8_t writes, size_t which) { return which < 8 && (writes >> which & 1); }

// Whether the array is left without values if the operation does not write it.
bool needs_write(const Operation& operation, size_t which) {
  const Variable& target = *operation.writes[which];
  if (const Mark* mark = mark_of(target)) return mark->is_valueless;
  return target.finished_writes == 0 && !is_among(operation.updated_writes, which);
}

void leave_marks(const Operation& operation, const std::shared_ptr<Failure>& failure) {
  for (size_t i = 0; i < operation.writes.size(); ++i) {
    if (is_among(operation.borrowed_writes, i)) continue;
    const Mark mark{failure, needs_write(operation, i)};
    operation.writes[i]->error = abi::ErrorSlot(new std::exception_ptr, mark);
  }
}

std::shared_ptr<Failure> reason_to_skip(const Operation& operation) {
  std::shared_ptr<Failure> reported;
  const size_t reads = operation.reads.size();
  for (size_t i = 0; i < reads + operation.writes.size(); ++i) {
    const Mark* mark = mark_of(*(i < reads ? operation.reads[i] : operation.writes[i - reads]));
    if (!mark) continue;
    if (!mark->failure->was_reported_before(operation)) return mark->failure;
    const bool is_read = i < reads || is_among(operation.updated_writes, i - reads);
    if (is_read && mark->is_valueless) reported = mark->failure;
  }
  // An array that keeps its old values would hide this use of a failed result.
  for (size_t i = 0; reported && i < operation.writes.size(); ++i) {
    if (!is_among(operation.borrowed_writes, i) && !needs_write(operation, i)) {
      return new_failure(reported->error);
    }
  }
  return reported;
}

bool may_be_marked(const Operation& operation) {
  return any_failure.load(std::memory_order_relaxed) && !operation.is_wait &&
         operation.property != mxnet::FnProperty::kDeleteVar &&
         operation.property != mxnet::FnProperty::kNoSkip;
}

void execute(mxnet::Engine* engine, mxnet::RunContext context, abi::QueuedOperation* queued) {
  const Operation& operation = *queued->operation;
  const auto failure = may_be_marked(operation) ? reason_to_skip(operation) : nullptr;
  if (!failure) return abi::execute(engine, context, queued);
  leave_marks(operation, failure);
  queued->is_profiled = false;
  note_completion(operation);
  abi::complete(engine, queued, nullptr);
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

void complete(mxnet::Engine* engine, abi::QueuedOperation* queued, const dmlc::Error* error) {
  Operation& operation = *queued->operation;
  if (may_be_marked(operation)) {
    if (operation.error && *operation.error && is_lasting(*operation.error)) {
      leave_marks(operation, new_failure(*operation.error));
      operation.error.reset();
    } else {
      for (Variable* written : operation.writes) {
        if (mark_of(*written)) written->error.reset();
      }
    }
  }
  note_completion(operation);
  abi::complete(engine, queued, error);
}

thread_local const Invocation* invocation = nullptr;

mxnet::OpStatePtr invoke(void* imperative, const mxnet::Context& context,
                         const abi::Attributes& attributes, const abi::ArrayPointers& inputs,
                         const abi::ArrayPointers& outputs) {
  const Invocation current{attributes.op, inputs, outputs};
  return abi::invoke(imperative, context, attributes, inputs, outputs);
}

void classify_writes(Operation& operation, const Invocation& call) {
  const bool is_its_own = operation.name == call.op->name;
  for (size_t i = 0; i < std::min<size_t>(8, operation.writes.size()); ++i) {
    const auto find = [&](const abi::ArrayPointers& arrays) -> const mxnet::NDArray* {
      for (const mxnet::NDArray* array : arrays) {
        if (abi::variable_of(*array) == operation.writes[i]) return array;
      }
      return nullptr;
    };
    const mxnet::NDArray *input = find(call.inputs), *output = find(call.outputs);
    if (input || (output && abi::is_part(*output))) operation.updated_writes |= 1 << i;
    if (is_its_own && !input && !output) operation.borrowed_writes |= 1 << i;
  }
}

void push(mxnet::Engine* engine, Operation* operation, mxnet::Context context, int priority,
          bool profiling) {
  operation->earlier_reports = reports.load(std::memory_order_relaxed);
  operation->updated_writes = operation->borrowed_writes = 0;
  if (invocation) classify_writes(*operation, *invocation);
  const PushedOperation pushed(*operation, context);
  abi::push(engine, operation, context, priority, profiling);
}

void raise_if_marked(const Variable& variable) {
  const Mark* mark = any_failure ? mark_of(variable) : nullptr;
  if (!mark) return;
  Failure& failure = *mark->failure;
  if (failure.report()) failure.reader = &variable;
  if (mark->is_valueless || failure.reader == &variable) std::rethrow_exception(failure.error);
}

void wait_for_variable(mxnet::Engine* engine, Variable* variable) {
  abi::wait_for_variable(engine, variable);
  raise_if_marked(*variable);
}

void raise_error_of(mxnet::Engine* engine, Variable* variable) {
  abi::raise_error_of(engine, variable);
  raise_if_marked(*variable);
}

void wait_for_all(mxnet::Engine* engine) {
  std::exception_ptr first;
  try {
    abi::wait_for_all(engine);
  } catch (...) {
    first = std::current_exception();
  }
  if (any_failure) {
    const std::lock_guard lock(unreported.mutex);
    for (const auto& failure : std::exchange(unreported.failures, {})) {
      if (failure->report() && !first) first = failure->error;
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace
}  // namespace lasting

LastingError::LastingError(const std::string& message) : dmlc::Error(message) {
  lasting::any_failure = true;
}

Invocation::Invocation(const nnvm::Op* called, const abi::ArrayPointers& in,
                       const abi::ArrayPointers& out)
    : op(called), inputs(in), outputs(out), outer(std::exchange(lasting::invocation, this)) {}

Invocation::~Invocation() { lasting::invocation = outer; }

Changes prepare_lasting_errors() {
  Changes changes{abi::redirect(ENGINE_EXECUTE, abi::execute, lasting::execute),
                  abi::redirect(ENGINE_COMPLETE, abi::complete, lasting::complete),
                  abi::redirect(ENGINE_INVOKE, abi::invoke, lasting::invoke)};
  for (void** table : {abi::per_device_vtable, abi::pooled_vtable}) {
    const auto replace = [&](auto* original, auto* ours) {
      changes.push_back(abi::override_method(table, abi::kEngineVtableEntries, original, ours));
    };
    replace(abi::push, lasting::push);
    replace(abi::wait_for_variable, lasting::wait_for_variable);
    replace(abi::wait_for_all, lasting::wait_for_all);
    replace(abi::raise_error_of, lasting::raise_error_of);
  }
  return changes;
}

}  // namespace extension
