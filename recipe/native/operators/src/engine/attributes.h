// Access to the engine's operator registry.
#pragma once

#include <nnvm/op.h>

#include <string>

namespace mxnet_linalg {

// The attribute's value, to assign to; null if the operator has none. Op::set_attr is of no use:
// it hands the engine a std::function with a by-value argument, which GCC 4.8 passes differently.
template <class Value>
Value* find_attribute(const char* operator_name, const std::string& attribute) {
  const nnvm::Op* op = nnvm::Op::Get(operator_name);
  const auto& values = nnvm::Op::GetAttr<Value>(attribute);
  return values.contains(op) ? const_cast<Value*>(&values[op]) : nullptr;
}

}  // namespace mxnet_linalg
