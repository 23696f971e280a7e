#include "call/shield.h"

namespace extension {

bool Shield::is_needed(const Call& call) const {
  for (const Output& output : call.out) {
    if (is_staged(output)) return true;
    if (!output.wanted()) continue;
    for (const Tensor& input : call.in) {
      if (overlap(input, output) && !(keeps_identical && identical(input, output))) return true;
    }
  }
  return false;
}

std::vector<Buffer> Shield::stage(Call& call) const {
  std::vector<Buffer> staging;
  for (Output& output : call.out) {
    if (!is_staged(output)) continue;
    output.data = staging.emplace_back().reserve(output.bytes());
    output.request = Request::kWrite;
    // Some stock operators leave part of a result unwritten.
    fill_with_zeros(output);
  }
  return staging;
}

}  // namespace extension
