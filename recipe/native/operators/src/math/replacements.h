// Our operators, under the engine's names for them.
//
// A backward operator's inputs are the gradients of the forward outputs, followed by the forward
// inputs and outputs that the engine keeps for it.
#pragma once

#include <vector>

#include "call/call.h"

namespace mxnet_linalg {

// Which of the engine's parameter structs holds an operator's keyword arguments.
enum class Keywords { kNone, kGemm, kGemm2, kDot, kSyrk, kTriangular, kCholesky, kNorm };

// What becomes of a call that a replacement declines.
enum class Otherwise {
  kGuardedStock,
  // Not linear algebra: the stock operator runs untouched.
  kPlainStock,
  // The stock operator would refuse it too.
  kRefuse,
};

struct Replacement {
  // Returns false to decline. The type of the first output picks one of the two.
  using Function = bool (*)(Call&);

  const char* name;
  Function float32;
  Function float64;
  Keywords keywords = Keywords::kNone;
  Otherwise otherwise = Otherwise::kGuardedStock;
};

std::vector<Replacement> general_operators();
std::vector<Replacement> matmul_operators();
std::vector<Replacement> matrix_add_operators();
std::vector<Replacement> norm_operators();
std::vector<Replacement> orthogonal_operators();
std::vector<Replacement> product_operators();
std::vector<Replacement> triangular_operators();

}  // namespace mxnet_linalg
