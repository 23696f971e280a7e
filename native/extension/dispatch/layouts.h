// What an operator gets of arrays that oneDNN keeps in a blocked layout.
#pragma once

#include <algorithm>

#include "dispatch/treated.h"

namespace extension {

inline bool any_of(const abi::Arrays& arrays, bool (*test)(const mxnet::NDArray&)) {
  return std::any_of(arrays.begin(), arrays.end(), test);
}

// The input whose layout the whole call can share, or null if it has to be row-major.
const mxnet::NDArray* shared_layout(Layouts accepted, const Call& call, const abi::Arrays& inputs,
                                    const abi::Arrays& outputs);

// Repoints the inputs that lie in other blocks than that leader to copies, which the result owns.
[[nodiscard]] std::vector<Buffer> follow_layout(const mxnet::NDArray& leader, Call& call,
                                                const abi::Arrays& inputs);

// Makes the outputs row-major, and returns the inputs as readable_inputs does for all.
abi::Arrays to_row_major(const Call& call, const abi::Arrays& inputs, const abi::Arrays& outputs);

// Copies of the blocked inputs that a stock function would misread: reshaped ones or, with `all`,
// any. Empty if there are none.
abi::Arrays readable_inputs(const abi::Arrays& inputs, bool all);

// Gives the arrays the layouts that `blocked` needs, and returns whether it completed the call.
bool try_blocked_run(const BlockedRun& blocked, const Call& call, const abi::Arrays& inputs,
                     const abi::Arrays& outputs);

// The same memory, as arrays that oneDNN's operators do not decline.
abi::Arrays without_views(abi::Arrays arrays);

// Whoever else reaches an output's memory knows nothing of layouts. This reorders it at the end.
struct RowMajorIfLent {
  ~RowMajorIfLent() noexcept(false);

  const abi::Arrays& arrays;
};

// Sends every dense call on the CPU to the general function, which alone sees layouts.
void prepare_to_see_layouts(const Treated& treated, Changes& changes);
// What the engine would have chosen without that.
bool infer_stock_storage(const Treated& treated, const abi::Attributes& attributes, int device,
                         mxnet::DispatchMode* mode, std::vector<int>* inputs,
                         std::vector<int>* outputs);

}  // namespace extension
