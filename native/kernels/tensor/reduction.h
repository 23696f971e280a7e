// Reductions of an expression. The order of the arithmetic depends on the shapes alone.
#pragma once

#include "tensor/expression.h"
#include "tensor/folds.h"

namespace kernels {

// What is done to each total before it is stored.
struct Finish {
  double divisor = 1;
  bool takes_root = false;
};

// Folds the axes that `kept` lacks, or in which it has length 1. Floats are added up as doubles.
// The target must overlap no operand.
void reduce(Fold, const Expression&, Lengths kept, const Target&, Finish = {});

// As `reduce`, and evaluates `other` into `results` in the same pass over the operands. It has the
// same shape and working type as the terms, and no result may overlap an operand.
void reduce_and_evaluate(Fold, const Expression& terms, Lengths kept, const Target&,
                         const Expression& other, void* results);

// An array seen as outer x length x inner.
struct Lines {
  Index outer, length, inner;
};

// The place of each line's first largest (kMax) or smallest (kMin) value, or of its first NaN.
void locate(Fold, const Expression&, Lines, Index* places);

// The running sums of each line, from its start or from its end.
void accumulate(const Expression&, Lines, bool backwards, const Target&);

}  // namespace kernels
