// Descriptors for linear algebra, whose errors last, and whose stock operators are run only in the
// way that all of them get right: on arrays that are not empty, writing every result to memory of
// its own.
#pragma once

#include "call/operator.h"

namespace extension {

enum class StockTrait {
  kNone,
  // Adds and skips results correctly, which spares a copy.
  kHonoursRequests,
  // Factorises each matrix of its first input, so a failure has a batch index.
  kFactorises,
  // Has empty placeholders among its inputs, which say nothing about the result.
  kHasPlaceholders,
};

using TypedRun = bool (*)(Call&);

// Keeps the stock arithmetic.
Operator guarded_linalg(const char* name, StockTrait trait = StockTrait::kNone);
// Ours, and the guarded stock operator for what they decline.
Operator linalg(const char* name, TypedRun float32, TypedRun float64);
// Ours alone, where the stock operator would refuse what they decline, or get it wrong.
Operator linalg_only(const char* name, TypedRun float32, TypedRun float64);
// The same operator, but `special` is offered each call first, and is shielded.
Operator trying_first(Run special, Operator general);

// Whether the stock gradient of this einsum is wrong.
bool is_irregular_einsum(const Call& call);

}  // namespace extension
