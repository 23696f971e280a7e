// The optimizer updates that stay stock.
#include "ops/nn/wrappers.h"
#include "ops/optimizer/several.h"

namespace extension {
namespace {

const Family family([]() -> Operators {
  return {
      Operator("signsgd_update").in_place(),
      Operator("lamb_update_phase2").in_place(),
      // It rescales the caller's gradient.
      Operator("_adamw_update").check(sizes_agree(4)).wrap(on_copy_of_input(1)).in_place(),
      Operator("_mp_adamw_update").check(sizes_agree(5)).in_place(),
      // In place, it gives the momentum the decay of the new weight. A wrapper is shielded.
      Operator("nag_mom_update").wrap(run_without_onednn),
      update_of_several("multi_mp_sgd_update", 3),
      update_of_several("multi_mp_sgd_mom_update", 4),
      update_of_several("preloaded_multi_sgd_update", 2),
      update_of_several("preloaded_multi_sgd_mom_update", 3),
      update_of_several("preloaded_multi_mp_sgd_update", 3),
      update_of_several("preloaded_multi_mp_sgd_mom_update", 4),
      update_of_several("_multi_adamw_update", 4),
      update_of_several("_multi_mp_adamw_update", 5),
      update_of_several("_multi_lamb_update", 4),
      update_of_several("_multi_mp_lamb_update", 5),
  };
});

}  // namespace
}  // namespace extension
