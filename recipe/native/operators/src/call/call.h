// One run of an operator, free of MXNet's types.
#pragma once

#include <vector>

#include "call/tensor.h"

namespace mxnet_linalg {

// What to do with a result: grad_req's 'null', 'write' and 'add'.
enum class Request { kSkip, kWrite, kAdd };

struct Output : Tensor {
  Request request;

  bool wanted() const { return request != Request::kSkip; }
};

// The keyword arguments of all the replaced operators. A lone `transpose` is `transpose_a`.
struct Flags {
  bool transpose_a = false;
  bool transpose_b = false;
  bool rightside = false;
  bool lower = true;
  double alpha = 1;
  double beta = 1;
  double order = 2;
  int axis = -2;
};

struct Call {
  std::vector<Tensor> in;
  std::vector<Output> out;
  Flags flags;

  // Repoints each input that shares memory with an output to a copy, which the result owns.
  // With `keep_identical`, an input that is exactly an output stays.
  [[nodiscard]] std::vector<Buffer> separate_inputs(bool keep_identical = false) {
    std::vector<Buffer> copies;
    for (Tensor& input : in) {
      for (const Output& output : out) {
        if (!output.wanted() || !overlap(input, output)) continue;
        if (keep_identical && input.data == output.data && input.bytes() == output.bytes()) {
          continue;
        }
        const Tensor original = input;
        input.data = copies.emplace_back().reserve(input.bytes());
        copy_to(input, original);
      }
    }
    return copies;
  }
};

// Thrown once the other members of the batch are complete.
struct FailedMember {
  Index index;
  const char* reason;
};

}  // namespace mxnet_linalg
