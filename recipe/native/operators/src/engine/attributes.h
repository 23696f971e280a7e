// Access to the engine's operator registry.
//
// Op::set_attr, and Op::GetAttr for an attribute that no operator has, would crash: they hand the
// engine a std::function with a by-value argument, which GCC 4.8 passes differently.
#pragma once

#include <nnvm/op.h>

#include <string>

namespace mxnet_linalg {

// The private Op::GetAttrMap.
const dmlc::any* attribute_table(const std::string& name) asm("_ZN4nnvm2Op10GetAttrMapERKSs");

// The attribute's value, to assign to; null if the operator has none.
template <class Value>
Value* find_attribute(const char* operator_name, const std::string& attribute) {
  const nnvm::Op* op = nnvm::Op::Get(operator_name);
  const dmlc::any* table = attribute_table(attribute);
  if (!table) return nullptr;
  const auto& values = dmlc::unsafe_get<nnvm::OpMap<Value>>(*table);
  return values.contains(op) ? const_cast<Value*>(&values[op]) : nullptr;
}

}  // namespace mxnet_linalg
