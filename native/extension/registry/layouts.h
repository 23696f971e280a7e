// What an operator gets of arrays that oneDNN keeps in a blocked layout.
#pragma once

#include "abi/attributes.h"
#include "call/operator.h"
#include "feature.h"

namespace extension {

// The input whose layout the whole call can share, or null if it has to be row-major.
const mxnet::NDArray* shared_layout(Layouts accepted, const Call& call, const abi::Arrays& inputs,
                                    const abi::Arrays& outputs);

// Repoints the inputs that lie in other blocks than that leader to copies, which the result owns.
[[nodiscard]] std::vector<Buffer> follow_layout(const mxnet::NDArray& leader, Call& call,
                                                const abi::Arrays& inputs);

// Makes the outputs row-major, and returns the inputs as readable_inputs does for all.
abi::Arrays to_row_major(const Call& call, const abi::Arrays& inputs, const abi::Arrays& outputs);

// Copies of the blocked inputs that a stock function would misread: views or, with `all`, any.
// Empty if there are none.
abi::Arrays readable_inputs(const abi::Arrays& inputs, bool all);

// Gives the arrays the layouts that `blocked` needs, and returns whether it completed the call.
bool try_blocked_run(const BlockedRun& blocked, const Call& call, const abi::Arrays& inputs,
                     const abi::Arrays& outputs);

// The engine drops an array's layout before a write, which scrambles what a view leaves out.
Change keep_values_beside_views();

}  // namespace extension
