#include "ops/nn/wrappers.h"

#include <algorithm>

namespace extension {

bool run_without_onednn(Call& call) {
  call.engine->run_stock_without_onednn(call);
  return true;
}

bool run_on_zeros(Call& call) {
  write_zeros(call);
  if (!has_empty_input(call)) call.engine->run_stock(call);
  return true;
}

Run on_copy_of_input(int which) {
  return [which](Call& given) {
    Call call = given;
    Buffer copy;
    call.in[which].data = copy.reserve(call.in[which].bytes());
    copy_to(call.in[which], given.in[which]);
    call.engine->run_stock(call);
    return true;
  };
}

bool has_empty_input(const Call& call) {
  return std::any_of(call.in.begin(), call.in.end(),
                     [](const Tensor& input) { return input.size == 0; });
}

bool write_zeros(Call& call) {
  for (const Output& output : call.out) {
    if (output.request == Request::kWrite) fill_with_zeros(output);
  }
  return true;
}

Operator zero_when_empty(const char* name) {
  return Operator(name).when(has_empty_input).wrap(write_zeros);
}

}  // namespace extension
