#include "ops/nn/precision.h"

namespace extension {

bool run_widened(Call& call, const Run& run) {
  Call wide = call;
  std::vector<Buffer> buffers;
  const auto widen = [&](Tensor& array) {
    if (array.type != Type::kFloat16) return false;
    array.type = Type::kFloat32;
    array.data = buffers.emplace_back().reserve(array.bytes());
    return true;
  };
  for (size_t i = 0; i < call.in.size(); ++i) {
    if (widen(wide.in[i])) convert_to(wide.in[i], call.in[i]);
  }
  for (size_t i = 0; i < call.out.size(); ++i) {
    if (!widen(wide.out[i])) continue;
    call.out[i].request == Request::kAdd ? convert_to(wide.out[i], call.out[i])
                                         : fill_with_zeros(wide.out[i]);
  }
  if (!run(wide)) return false;
  for (size_t i = 0; i < call.out.size(); ++i) {
    const Output& output = call.out[i];
    if (output.wanted() && output.type == Type::kFloat16) convert_to(output, wide.out[i]);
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
