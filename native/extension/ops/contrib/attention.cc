// The products of attention on interleaved queries, keys and values keep their stock arithmetic.
#include "ops/linalg/stock.h"
#include "ops/nn/requirements.h"

namespace extension {
namespace {

// The last axis of the input `projected` holds `parts` vectors for each head.
Operator product(const char* name, int projected, Index parts, bool takes_weights) {
  return guarded_linalg(name).shapes([=](ShapeInference& shapes) {
    require_at_least(shapes.keywords, 1, {"heads"});
    if (!has_axes(shapes, projected, 3, "the projections")) return false;
    const Index heads = *shapes.keywords.integer("heads");
    const Shape data = shapes.in(projected);
    const Index batch = data.shape[1], width = data.shape[2];
    require(width < 0 || width >= parts * heads, "the last axis of shape ", data, " must hold ",
            parts, " vectors for each of the heads");
    require(width < 0 || !takes_weights || width % (parts * heads) == 0, "the last axis of shape ",
            data, " must be a multiple of ", parts, " times heads");
    if (takes_weights && batch >= 0 && has_axes(shapes, 1, 3, "attention")) {
      const Index given = shapes.in(1).shape[0];
      require(given < 0 || given == batch * heads, "attention must start with an axis of ",
              batch * heads, ", the batch times heads, not ", given);
    }
    return shapes.run_stock();
  });
}

const Family family([]() -> Operators {
  return {
      product("_contrib_interleaved_matmul_encdec_qk", 1, 2, false),
      guarded_linalg("_backward_interleaved_matmul_encdec_qk"),
      product("_contrib_interleaved_matmul_encdec_valatt", 0, 2, true),
      guarded_linalg("_backward_interleaved_matmul_encdec_valatt"),
      product("_contrib_interleaved_matmul_selfatt_qk", 0, 3, false),
      guarded_linalg("_backward_interleaved_matmul_selfatt_qk"),
      product("_contrib_interleaved_matmul_selfatt_valatt", 0, 3, true),
      guarded_linalg("_backward_interleaved_matmul_selfatt_valatt"),
  };
});

}  // namespace
}  // namespace extension
