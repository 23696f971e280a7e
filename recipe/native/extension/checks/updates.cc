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
      Operator("_adamw_update").wrap(on_copy_of_input(1)).in_place(),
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
