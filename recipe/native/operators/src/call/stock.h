// Runs a stock operator only in the way that all of them get right: on arrays that are not empty,
// writing every result to memory of its own.
#pragma once

#include <functional>

#include "call/call.h"

namespace mxnet_linalg {

enum class StockTrait {
  kNone,
  // Adds and skips results correctly, which spares a copy.
  kHonoursRequests,
  // Factorises each matrix of its first input, so a failure has a batch index.
  kFactorises,
  // Has empty placeholders among its inputs, which say nothing about the result.
  kHasPlaceholders,
};

void run_stock(Call& call, StockTrait trait, const std::function<void(const Call&)>& stock);

}  // namespace mxnet_linalg
