// Makes every read of a failed result raise. By itself the engine raises an error once, and then
// hands out whatever the memory of the failed and the skipped results happens to hold.
#pragma once

#include "engine/linux/threaded_engine.h"

namespace extension::errors {

void note_push(abi::Operation& operation);
// Whether the operation must not run. If so, its writes have been dealt with.
bool skip(const abi::Operation& operation);
// Takes over the operation's error, or the one that it reported later. Returns what is left of
// that.
const dmlc::Error* note_outcome(abi::Operation& operation, const dmlc::Error* reported);

// For after a wait.
void raise_if_marked(const abi::Variable& variable);
// Reports every failure, and returns the first that is news.
std::exception_ptr report_all();

}  // namespace extension::errors
