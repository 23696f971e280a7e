// An operation that fails, or is skipped, leaves a mark on what it would have written. An operation
// is skipped if it reads an array that holds no values, or if it was pushed before the failure was
// reported and touches any marked array. A write that runs clears the mark.
//
// So the outcome depends only on the order of the program, and nothing waits. The engine's own
// dependencies guard each mark, and it sees none of these errors itself.
#include "policy/lasting_errors.h"

#include <algorithm>
#include <mutex>

#include "dispatch/treated.h"
#include "policy/write_roles.h"

namespace extension::errors {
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
  any_failure = true;
  const std::lock_guard lock(unreported.mutex);
  auto& all = unreported.failures;
  all.erase(std::remove_if(all.begin(), all.end(), is_reported), all.end());
  return all.emplace_back(std::make_shared<Failure>(std::move(error)));
}

// Whether the array is left without values if the operation is skipped.
bool needs_write(const Operation& operation, size_t which) {
  const Variable& target = *operation.writes[which];
  const Role role = role_of(operation, which);
  if (role == Role::kScratch) return true;
  if (const Mark* mark = mark_of(target)) return mark->is_valueless;
  return target.finished_writes == 0 && role == Role::kOverwritten;
}

void leave_marks(const Operation& operation, const std::shared_ptr<Failure>& failure,
                 bool spoils_outputs) {
  for (size_t i = 0; i < operation.writes.size(); ++i) {
    const Role role = role_of(operation, i);
    if (role == Role::kBorrowed) continue;
    const bool is_spoilt = spoils_outputs && role == Role::kOverwritten;
    const Mark mark{failure, is_spoilt || needs_write(operation, i)};
    operation.writes[i]->error = abi::ErrorSlot(new std::exception_ptr, mark);
  }
}

std::shared_ptr<Failure> reason_to_skip(const Operation& operation) {
  std::shared_ptr<Failure> reported;
  const size_t reads = operation.reads.size();
  for (size_t i = 0; i < reads + operation.writes.size(); ++i) {
    const Mark* mark = mark_of(*(i < reads ? operation.reads[i] : operation.writes[i - reads]));
    const Role role = mark && i >= reads ? role_of(operation, i - reads) : Role::kUpdated;
    if (!mark || role == Role::kBorrowed) continue;
    if (!mark->failure->was_reported_before(operation)) return mark->failure;
    if (role == Role::kUpdated && mark->is_valueless) reported = mark->failure;
  }
  // An array that keeps its old values would hide this use of a failed result. So would the rest of
  // a graph, which does not say whether it reads the memory that it writes.
  for (size_t i = 0; reported && i < operation.writes.size(); ++i) {
    const Role role = role_of(operation, i);
    if (role == Role::kScratch || (role != Role::kBorrowed && !needs_write(operation, i))) {
      return new_failure(reported->error);
    }
  }
  return reported;
}

bool is_ordinary(const Operation& operation) {
  return !operation.is_wait && operation.property != mxnet::FnProperty::kDeleteVar &&
         operation.property != mxnet::FnProperty::kNoSkip;
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return {};
  }
}

// Once a read has raised an error, waitall() does not raise the same one for an earlier call.
void forget_repeats(const Failure& reported) {
  const std::string message = message_of(reported.error);
  const auto is_repeat = [&](const auto& other) { return message_of(other->error) == message; };
  const std::lock_guard lock(unreported.mutex);
  auto& all = unreported.failures;
  const auto own = std::find_if(all.begin(), all.end(), [&](auto& x) { return &*x == &reported; });
  if (own != all.end()) all.erase(std::remove_if(all.begin(), own, is_repeat), own);
}

bool has_results(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const ErrorWithResults&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

void note_push(Operation& operation) {
  if (!is_ordinary(operation)) return;
  operation.earlier_reports = reports.load(std::memory_order_relaxed);
  sort_writes(operation);
}

bool skip(const Operation& operation) {
  const auto failure = any_failure && is_ordinary(operation) ? reason_to_skip(operation) : nullptr;
  if (failure) leave_marks(operation, failure, false);
  return bool(failure);
}

const dmlc::Error* note_outcome(Operation& operation, const dmlc::Error* reported) {
  if (!is_ordinary(operation)) return reported;
  if (reported || (operation.error && *operation.error)) {
    const auto error = reported ? std::make_exception_ptr(*reported) : *operation.error;
    leave_marks(operation, new_failure(error), !has_results(error));
    operation.error.reset();
    return nullptr;
  }
  for (size_t i = 0; any_failure && i < operation.writes.size(); ++i) {
    Variable& written = *operation.writes[i];
    if (mark_of(written) && role_of(operation, i) != Role::kBorrowed) written.error.reset();
  }
  return nullptr;
}

void raise_if_marked(const Variable& variable) {
  const Mark* mark = any_failure ? mark_of(variable) : nullptr;
  if (!mark) return;
  Failure& failure = *mark->failure;
  if (failure.report()) {
    failure.reader = &variable;
    forget_repeats(failure);
  }
  if (mark->is_valueless || failure.reader == &variable) std::rethrow_exception(failure.error);
}

std::exception_ptr report_all() {
  if (!any_failure) return nullptr;
  std::exception_ptr first;
  const std::lock_guard lock(unreported.mutex);
  for (const auto& failure : std::exchange(unreported.failures, {})) {
    if (failure->report() && !first) first = failure->error;
  }
  return first;
}

}  // namespace extension::errors
