// The linear-algebra operators that keep their stock arithmetic.
#include <set>

#include "ops/elementwise/operands.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// The stock inference refuses 0 x 0 matrices.
bool accept_empty_matrices(ShapeInference& shapes) {
  const Shape input = shapes.in(0);
  if (input.ndim < 2 || input.rows() != 0 || input.columns() != 0) return shapes.run_stock();
  shapes.set_out(0, {input.shape, input.shape + input.ndim - 1});
  return true;
}

// Under legacy semantics the stock inference multiplies two unknown lengths, each -1, into a 1.
void refuse_values_from_nothing(const Call& call) {
  for (const Tensor& input : call.in) {
    require(input.size > 0 || call.out[0].size == 0, "an empty matrix needs NumPy shape semantics");
  }
}

// The stock inference leaves an empty axis out of the count of elements.
bool infer_diagflat(ShapeInference& shapes) {
  const Shape input = shapes.in(0);
  if (!input.is_known() || input.extent(0, input.ndim) > 0) return shapes.run_stock();
  const Index side = std::abs(shapes.keywords.integer("k").value_or(0));
  shapes.set_out(0, {side, side});
  return true;
}

void require_distinct_axes(const Keywords& keywords, const char* name, int ndim) {
  std::set<int> seen;
  for (Index axis : keywords.integers(name).value_or(std::vector<Index>())) {
    require(seen.insert(checked_axis(axis, ndim, "axes")).second, "axes names an axis twice");
  }
}

bool infer_tensorsolve(ShapeInference& shapes) {
  if (shapes.in(0).ndim > 0) require_distinct_axes(shapes.keywords, "a_axes", shapes.in(0).ndim);
  return shapes.run_stock();
}

// A call from Python has no keywords here, and its front end checks it.
bool infer_tensordot(ShapeInference& shapes) {
  const int ndim[] = {shapes.in(0).ndim, shapes.in(1).ndim};
  if (std::min(ndim[0], ndim[1]) <= 0) return shapes.run_stock();
  const Index count = shapes.keywords.integer("axes").value_or(0);
  require(count >= 0 && count <= std::min(ndim[0], ndim[1]), "axes must be between 0 and ",
          std::min(ndim[0], ndim[1]), ", not ", count);
  for (const int side : {0, 1}) {
    require_distinct_axes(shapes.keywords, side ? "b_axes_summed" : "a_axes_summed", ndim[side]);
  }
  return shapes.run_stock();
}

bool widened_trace(Call& call) {
  if (call.in[0].type == call.out[0].type || call.in[0].size == 0) return false;
  Call wide = call;
  Buffer values;
  wide.in[0].type = call.out[0].type;
  wide.in[0].data = values.reserve(wide.in[0].bytes());
  convert_to(wide.in[0], call.in[0]);
  call.engine->run_stock(wide);
  return true;
}

// The stock gradient is zero.
Operator without_gradient(const char* name) {
  return guarded_linalg(name, StockTrait::kFactorises).gradient([](GradientGraph& graph) {
    auto gradients = graph.apply("_backward_unknown", {graph.gradient_of_output(0)});
    if (graph.inputs() > 1) gradients.push_back(graph.apply("zeros_like", {graph.input(1)})[0]);
    return gradients;
  });
}

bool refuse_gradient(Call&) {
  refuse(
      "np.linalg.pinv, eig, eigh, eigvals and eigvalsh have no gradient. Detach their input, or "
      "use np.linalg.svd or nd.linalg.syevd");
}

const Family family([]() -> Operators {
  return {
      guarded_linalg("_linalg_extractdiag").shapes(accept_empty_matrices),
      guarded_linalg("_backward_linalg_extractdiag"),
      guarded_linalg("_linalg_extracttrian").shapes(accept_empty_matrices),
      guarded_linalg("_backward_linalg_extracttrian"),
      guarded_linalg("_linalg_makediag"),
      guarded_linalg("_backward_linalg_makediag"),
      guarded_linalg("_linalg_maketrian"),
      guarded_linalg("_backward_linalg_maketrian"),
      guarded_linalg("diag"),
      guarded_linalg("_backward_diag"),
      guarded_linalg("dot"),
      guarded_linalg("_backward_dot", StockTrait::kHonoursRequests),
      guarded_linalg("khatri_rao").check(refuse_values_from_nothing),
      guarded_linalg("_np_diag"),
      guarded_linalg("_backward_np_diag"),
      guarded_linalg("_np_diagflat").shapes(infer_diagflat),
      guarded_linalg("_backward_np_diagflat"),
      guarded_linalg("_np_diagonal"),
      guarded_linalg("_backward_np_diagonal"),
      guarded_linalg("_np_dot"),
      guarded_linalg("_backward_np_dot"),
      trying_first(widened_trace, guarded_linalg("_np_trace")).types(infer_total),
      guarded_linalg("_backward_np_trace"),
      without_gradient("_npi_eig"),
      without_gradient("_npi_eigh"),
      without_gradient("_npi_eigvals"),
      without_gradient("_npi_eigvalsh"),
      without_gradient("_npi_pinv"),
      without_gradient("_npi_pinv_scalar_rcond"),
      Operator("_backward_unknown").replace(refuse_gradient).new_backward(1, 1),
      guarded_linalg("_npi_svd", StockTrait::kFactorises),
      guarded_linalg("_backward_npi_svd"),
      guarded_linalg("_npi_tensordot").shapes(infer_tensordot),
      guarded_linalg("_backward_npi_tensordot"),
      guarded_linalg("_npi_tensordot_int_axes").shapes(infer_tensordot),
      guarded_linalg("_backward_npi_tensordot_int_axes"),
      guarded_linalg("_npi_tensorinv"),
      guarded_linalg("_backward_npi_tensorinv"),
      guarded_linalg("_npi_tensorsolve").shapes(infer_tensorsolve),
      guarded_linalg("_backward_npi_tensorsolve"),
      guarded_linalg("_npi_tril"),
      guarded_linalg("_backward_tril"),
  };
});

}  // namespace
}  // namespace extension
