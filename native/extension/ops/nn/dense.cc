// FullyConnected.
#include "ops/nn/dense.h"

#include <algorithm>

#include "linalg/batched_linalg.h"
#include "nn/column_sums.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"

namespace extension {
namespace {

struct Sizes {
  Sizes(const Tensor& result, const Tensor& weight)
      : units(weight.shape[0]), inputs(weight.extent(1, weight.ndim)), batch(result.size / units) {}

  Index units, inputs, batch;
};

template <class T>
void product(Index m, Index n, Index k, const Tensor& a, bool transpose_a, const Tensor& b,
             bool transpose_b, const Tensor& c, bool adds) {
  batched_linalg::gemm<T>(1, m, n, k, 1, {a.as<T>(), transpose_a ? m : k, 0}, transpose_a,
                          {b.as<T>(), transpose_b ? k : n, 0}, transpose_b, adds ? 1 : 0,
                          {c.as<T>(), n, 0});
}

template <class T>
bool backward(Call& call) {
  const Tensor &gradient = call.in[0], &data = call.in[1], &weight = call.in[2];
  const Sizes sizes(gradient, weight);
  const auto adds = [&](int which) { return call.out[which].request == Request::kAdd; };
  if (call.out.size() > 2 && call.out[2].wanted()) {
    Buffer scratch;
    Tensor sums = call.out[2];
    if (adds(2)) sums.data = scratch.reserve(sums.bytes());
    kernels::dispatch([&](auto isa) {
      kernels::ColumnSums<isa, T>::sum(sizes.batch, sizes.units, gradient.as<T>(), sums.as<T>());
    });
    if (adds(2)) add_to(call.out[2], sums);
  }
  // The data's gradient comes last, as it may take the data's place.
  if (call.out[1].wanted()) {
    product<T>(sizes.units, sizes.inputs, sizes.batch, gradient, true, data, false, call.out[1],
               adds(1));
  }
  if (call.out[0].wanted()) {
    product<T>(sizes.batch, sizes.inputs, sizes.units, gradient, false, weight, false, call.out[0],
               adds(0));
  }
  return true;
}

bool has_floats(const Call& call) { return is_floating(call.in[0].type); }

bool infer_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"num_hidden"});
  return has_axes(shapes, 0, 1, kAnyNumber, "data") && shapes.run_stock();
}

// For the forward operator, or the backward one.
template <int kWeight>
double work(const Call& call) {
  const Tensor &result = kWeight == 1 ? call.out[0] : call.in[0], &weight = call.in[kWeight];
  return double(result.size) * weight.extent(1, weight.ndim) / kProductsPerElement;
}

// The stock second derivative leaves out how the gradients depend on the result's gradient.
GradientGraph::Values second_derivative(GradientGraph& graph) {
  const auto for_data = graph.gradient_of_output(0), for_weight = graph.gradient_of_output(1);
  const KeywordList as_given = graph.keywords.with();
  const KeywordList without_bias = graph.keywords.with({{"no_bias", "True"}});
  GradientGraph::Values operands{graph.input(1), for_weight};
  if (!graph.keywords.flag("no_bias")) operands.push_back(graph.gradient_of_output(2));
  const auto first = graph.apply("FullyConnected", operands, as_given);
  const auto second = graph.apply("FullyConnected", {for_data, graph.input(2)}, without_bias);
  const auto others =
      graph.apply("_backward_FullyConnected", {graph.input(0), for_data, for_weight}, without_bias);
  return {graph.apply("elemwise_add", {first[0], second[0]})[0], others[0], others[1]};
}

// Where graphs cannot be changed, the stock one is all there is.
void refuse_missing_term(const Call& call) {
  require(!call.out[0].wanted(), "this engine has no second derivative through a later layer");
}

const Family family([]() -> Operators {
  return {
      Operator("FullyConnected")
          .when(has_floats)
          .replace(by_floating_type(dense_forward<float>, dense_forward<double>))
          .costs(work<1>)
          .shapes(infer_shapes),
      Operator("_backward_FullyConnected")
          .when(has_floats)
          .replace(by_floating_type(backward<float>, backward<double>))
          .costs(work<2>)
          .adds()
          .in_place()
          .gradient(second_derivative),
      Operator("_backward_backward_FullyConnected").check(refuse_missing_term),
  };
});

}  // namespace

template <class T>
bool dense_forward(Call& call) {
  const Sizes sizes(call.out[0], call.in[1]);
  require_size(call.in[0], sizes.batch * sizes.inputs, "data");
  const bool has_bias = call.in.size() > 2;
  parallel_for(has_bias ? sizes.batch : 0, sizes.units, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::copy_n(call.in[2].as<T>(), sizes.units, call.out[0].as<T>() + row * sizes.units);
    }
  });
  product<T>(sizes.batch, sizes.units, sizes.inputs, call.in[0], false, call.in[1], true,
             call.out[0], has_bias);
  return true;
}

template bool dense_forward<float>(Call&);

}  // namespace extension
