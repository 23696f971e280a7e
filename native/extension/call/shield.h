// Gives a function the only kind of call that every operator gets right: results are written, and
// to memory that no input uses.
#pragma once

#include <vector>

#include "call/call.h"

namespace extension {

struct Shield {
  bool stages_sums;
  bool keeps_identical;

  bool is_needed(const Call& call) const;

  // Returns what `function` does, which is false if it declined.
  template <class Function>
  bool run(Call& call, const Function& function) const {
    if (!is_needed(call)) return function(call);
    Call safe = call;
    const std::vector<Buffer> staging = stage(safe);
    const std::vector<Buffer> copies = safe.separate_inputs(keeps_identical);
    const std::vector<Output> staged = safe.out;
    if (!function(safe)) return false;
    for (size_t i = 0; i < staged.size(); ++i) {
      if (is_staged(call.out[i])) add_to(call.out[i], staged[i]);
    }
    return true;
  }

 private:
  bool is_staged(const Output& output) const {
    return stages_sums && output.request == Request::kAdd && is_arithmetic(output.type);
  }
  std::vector<Buffer> stage(Call& call) const;
};

}  // namespace extension
