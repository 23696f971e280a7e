// softmax_cross_entropy, and the output layers that supply their own gradient.
#include <algorithm>
#include <cmath>

#include "nn/softmax.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/values.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

template <class T>
void softmax(const kernels::SoftmaxProblem& problem, const T* in, T* out) {
  kernels::dispatch([&](auto isa) { kernels::Softmax<isa, T>::forward(problem, in, out); });
}

// The stock operator caps each term at -log(1e-8).
template <class T>
bool cross_entropy(Call& call) {
  const Tensor& data = call.in[0];
  const auto labels = checked_integers(call.in[1], 0, data.columns() - 1, "label");
  Buffer buffer;
  T* logarithms = buffer.reserve<T>(data.size);
  softmax({data.rows(), data.columns(), 1, 1, true, nullptr}, data.as<T>(), logarithms);
  double total = 0;
  for (Index row = 0; row < data.rows(); ++row)
    total -= logarithms[row * data.columns() + labels[row]];
  *call.out[0].as<T>() = total;
  return true;
}

template <class T>
bool cross_entropy_backward(Call& call) {
  if (call.out[1].wanted()) fill_with_zeros(call.out[1]);
  T* out = wanted<T>(call.out[0]);
  if (!out) return true;
  const Tensor& data = call.in[1];
  const auto labels = checked_integers(call.in[2], 0, data.columns() - 1, "label");
  softmax({data.rows(), data.columns(), 1, 1, false, nullptr}, data.as<T>(), out);
  for (Index row = 0; row < data.rows(); ++row) out[row * data.columns() + labels[row]] -= 1;
  const T head = *call.in[0].as<T>();
  if (head != 1) std::transform(out, out + data.size, out, [=](T x) { return x * head; });
  return true;
}

kernels::SoftmaxProblem classes_of(const Call& call) {
  const Tensor& data = call.in[0];
  const bool is_map = call.keywords.flag("multi_output");
  const int begin = !is_map && call.keywords.flag("preserve_shape") ? data.ndim - 1 : 1;
  const int end = is_map ? 2 : data.ndim;
  return {data.extent(0, begin),
          data.extent(begin, end),
          data.extent(end, data.ndim),
          1,
          false,
          nullptr};
}

// Outside training, oneDNN would always take the last axis for the classes.
template <class T>
bool softmax_output(Call& call) {
  softmax(classes_of(call), call.in[0].as<T>(), call.out[0].as<T>());
  return true;
}

bool infer_class_shapes(ShapeInference& shapes) {
  const bool is_map = shapes.keywords.flag("multi_output");
  if (!has_axes(shapes, 0, is_map ? 2 : 1, kAnyNumber, "data")) return false;
  if (is_map) require_filled({shapes.in(0).shape, 2}, 0, "data");
  return shapes.run_stock();
}

// The stock backward operators leave the label's gradient unwritten.
bool with_constant_label(Call& call) {
  if (call.out[1].wanted()) fill_with_zeros(call.out[1]);
  if (call.out[0].wanted() && call.out[0].size > 0) call.engine->run_stock(call);
  return true;
}

void require_classes(const Tensor& labels, Index classes, double ignored) {
  for (const double label : values_of(labels)) {
    require((label > -1 && label < classes) || label == ignored, "label must be between 0 and ",
            classes - 1, ", but holds ", label);
  }
}

// With out_grad, the stock gradient is multiplied by the output instead of the output's gradient.
GradientGraph::Values softmax_output_gradient(GradientGraph& graph) {
  if (!graph.keywords.flag("out_grad")) return graph.stock();
  return graph.apply("_backward_SoftmaxOutput",
                     {graph.output(0), graph.input(1), graph.gradient_of_output(0)},
                     graph.keywords.with());
}

bool softmax_output_backward(Call& call) {
  if (!call.in[1].has_shape_of(call.in[0])) {
    // Programs pad sequences with the label after the last, which matches no class.
    require_classes(call.in[1], classes_of(call).length + 1,
                    real_keyword(call, "ignore_label", -1));
  }
  if (call.in.size() == 2 || !call.out[0].wanted()) return with_constant_label(call);
  Call unweighted = call;
  unweighted.in.pop_back();
  write_zeros(call);
  call.engine->run_stock(unweighted, {{"out_grad", "False"}});
  with_elements(call.out[0].type, call.out[0].data, [&](auto* out) {
    const auto* head = static_cast<decltype(out)>(call.in[2].data);
    std::transform(out, out + call.out[0].size, head, out, std::multiplies());
  });
  return true;
}

// The inputs are the label and the output.
bool svm_output_backward(Call& call) {
  const Tensor &labels = call.in[0], &scores = call.in[1];
  require_size(labels, scores.extent(0, scores.ndim - 1), "label");
  require_classes(labels, scores.columns(), NAN);
  return with_constant_label(call);
}

bool infer_with_axis(ShapeInference& shapes) {
  return has_axes(shapes, 0, 1, kAnyNumber, "data") && shapes.run_stock();
}

const Family family([]() -> Operators {
  return {
      Operator("softmax_cross_entropy")
          .replace(by_floating_type(cross_entropy<float>, cross_entropy<double>)),
      Operator("_backward_softmax_cross_entropy")
          .replace(by_floating_type(cross_entropy_backward<float>, cross_entropy_backward<double>)),
      Operator("SoftmaxOutput")
          .replace(by_floating_type(softmax_output<float>, softmax_output<double>))
          .in_place()
          .shapes(infer_class_shapes)
          .gradient(softmax_output_gradient),
      Operator("_backward_SoftmaxOutput").wrap(softmax_output_backward).in_place(),
      Operator("SVMOutput").shapes(infer_with_axis),
      Operator("_backward_SVMOutput").wrap(svm_output_backward),
      Operator("_backward_linear_reg_out").wrap(with_constant_label),
      Operator("_backward_logistic_reg_out").wrap(with_constant_label),
      Operator("_backward_mae_reg_out").wrap(with_constant_label),
  };
});

}  // namespace
}  // namespace extension
