// These stock gradients apply the first input's grad_req to all inputs.
#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

bool skips_some(const Call& call) {
  return !std::all_of(call.out.begin(), call.out.end(), std::mem_fn(&Output::wanted));
}

bool compute_all(Call& call) {
  std::vector<Buffer> unused;
  Call whole = call;
  for (Output& output : whole.out) {
    if (output.wanted()) continue;
    output.data = unused.emplace_back().reserve(output.bytes());
    output.request = Request::kWrite;
  }
  call.engine->run_stock(whole);
  return true;
}

const Family family([]() -> Operators {
  return {Operator("_npi_backward_ediff1d").wrap(compute_all).when(skips_some),
          Operator("_npi_backward_polyval").wrap(compute_all).when(skips_some)};
});

}  // namespace
}  // namespace extension
