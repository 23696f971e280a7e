// Calls that have a sparse array go to the stock operator, and no descriptor sees them.
#pragma once

#include "engine/headers/attributes.h"

namespace extension {

using GeneralFunction = abi::Compute<abi::Attributes, abi::Arrays>;

// Checks and shields such calls, and leaves their CSR results well formed.
GeneralFunction shield_sparse_calls(const nnvm::Op* op, const GeneralFunction& stock);

}  // namespace extension
