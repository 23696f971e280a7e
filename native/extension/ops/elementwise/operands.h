// A call's arrays, as the elementwise and reducing kernels take them.
#pragma once

#include "call/operator.h"
#include "tensor/reduction.h"

namespace extension {

using kernels::Element;
using kernels::evaluate;
using kernels::Expression;
using kernels::Fold;
using kernels::Function;
using kernels::function_named;
using kernels::Lengths;
using kernels::Operand;
using kernels::reduce;

inline Element element_of(Type type) { return static_cast<Element>(type); }
inline Lengths lengths_of(const Shape& shape) { return {shape.shape, shape.ndim}; }
inline Lengths lengths_of(const std::vector<Index>& lengths) {
  return {lengths.data(), int(lengths.size())};
}

inline Operand operand(const Tensor& array, Lengths shape) {
  return {array.data, element_of(array.type), shape};
}
inline Operand operand(const Tensor& array) { return operand(array, lengths_of(array)); }
// `value` must outlive the operand.
inline Operand number(const double& value) { return {&value, Element::kFloat64, {nullptr, 0}}; }

inline kernels::Target target(const Output& output) {
  return {output.data, element_of(output.type), output.request == Request::kAdd};
}

inline bool is_integer(Type type) { return type >= Type::kUint8 && type <= Type::kBool; }

// The floating type that holds the values of both, as far as one can.
inline Element floating_type(Type a, Type b) {
  const auto is_wide = [](Type type) {
    return type == Type::kFloat64 || type == Type::kInt32 || type == Type::kInt64;
  };
  return is_wide(a) || is_wide(b) ? Element::kFloat64 : Element::kFloat32;
}

// The working type that holds every value of `type`.
inline Element exact_type(Type type) {
  return is_integer(type) ? Element::kInt64 : floating_type(type, type);
}

inline Expression values_of(const Tensor& array, Element working) {
  return {kernels::identity(), working, lengths_of(array), {operand(array)}};
}

// For mx.np's functions whose results are fractions. The engine would cut them to the input's type.
inline bool infer_floating_result(TypeInference& types) {
  const bool is_open = types.out(0) == Type::kUnknown || is_floating(types.out(0));
  if (!is_integer(types.in(0)) || !is_open || types.keywords.text("dtype"))
    return types.run_stock();
  for (int i = 0; i < types.outputs(); ++i) {
    if (types.out(i) == Type::kUnknown) types.set_out(i, Type::kFloat32);
  }
  return true;
}

// For mx.np's sums and products, which NumPy widens. The engine would let them wrap round.
inline bool infer_total(TypeInference& types) {
  const bool is_open = types.out(0) == Type::kUnknown || types.out(0) == Type::kInt64;
  if (types.keywords.text("dtype") || !is_open) return types.run_stock();
  if (types.in(0) == Type::kUnknown && types.out(0) == Type::kInt64) return false;
  if (!is_integer(types.in(0))) return types.run_stock();
  types.set_out(0, Type::kInt64);
  return true;
}

}  // namespace extension
