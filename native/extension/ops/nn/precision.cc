#include "ops/nn/precision.h"

#include "ops/elementwise/operands.h"

namespace extension {

bool run_widened(Call& call, const Run& run, Type narrow) {
  const auto convert = [](const Tensor& to, const Tensor& from) {
    evaluate(values_of(from, Element::kFloat32), target({to, Request::kWrite}));
  };
  Call wide = call;
  std::vector<Buffer> buffers;
  const auto widen = [&](Tensor& array) {
    if (array.type != narrow) return false;
    array.type = Type::kFloat32;
    array.data = buffers.emplace_back().reserve(array.bytes());
    return true;
  };
  for (size_t i = 0; i < call.in.size(); ++i) {
    if (widen(wide.in[i])) convert(wide.in[i], call.in[i]);
  }
  for (size_t i = 0; i < call.out.size(); ++i) {
    if (!widen(wide.out[i])) continue;
    call.out[i].request == Request::kAdd ? convert(wide.out[i], call.out[i])
                                         : fill_with_zeros(wide.out[i]);
  }
  if (!run(wide)) return false;
  for (size_t i = 0; i < call.out.size(); ++i) {
    const Output& output = call.out[i];
    if (output.wanted() && output.type == narrow) convert(output, wide.out[i]);
  }
  return true;
}

Run by_floating_type(bool (*float32)(Call&), bool (*float64)(Call&)) {
  return [=](Call& call) {
    if (!has_one_type(call)) return false;
    const Type type = call.in[0].type;
    if (type == Type::kFloat16) return run_widened(call, float32);
    return type == Type::kFloat32 ? float32(call) : type == Type::kFloat64 && float64(call);
  };
}

}  // namespace extension
