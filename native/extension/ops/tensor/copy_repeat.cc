// Broadcasting, and tile and repeat, which are broadcasts between finer shapes.
#include <algorithm>

#include "ops/elementwise/operands.h"
#include "ops/nn/wrappers.h"
#include "ops/tensor/views.h"

namespace extension {
namespace {

// Shapes with equally many axes, for the array before and after its values are repeated.
struct Broadcast {
  Integers few, many;
};
using Describe = Broadcast (*)(const Keywords&, const Tensor& few, const Tensor& many);

Broadcast as_broadcast(const Keywords&, const Tensor& few, const Tensor& many) {
  Broadcast shapes{few.lengths(), many.lengths()};
  shapes.few.insert(shapes.few.begin(), many.ndim - few.ndim, 1);
  return shapes;
}

Broadcast as_tiles(const Keywords&, const Tensor& few, const Tensor& many) {
  Broadcast shapes;
  for (int place = many.ndim; place > 0; --place) {
    const Index length = few.from_end(place);
    shapes.few.insert(shapes.few.end(), {1, length});
    shapes.many.insert(shapes.many.end(), {many.from_end(place) / length, length});
  }
  return shapes;
}

Broadcast as_repeats(const Keywords& keywords, const Tensor& few, const Tensor& many) {
  const auto axis = keywords.integer("axis");
  const Index inner = axis ? few.extent(checked_axis(*axis, few.ndim) + 1, few.ndim) : 1;
  return {{few.size / inner, 1, inner}, {few.size / inner, many.size / few.size, inner}};
}

Run forward(Describe describe) {
  return moving([describe](Call& call) {
    const Tensor &few = call.in[0], &many = call.out[0];
    require(few.size > 0, "cannot fill the shape ", many, " from an empty array");
    const Broadcast shapes = describe(call.keywords, few, many);
    View(many, shapes.many).assign(View(few, shapes.few));
  });
}

Operator backward(const char* name, Describe describe) {
  const Run sum = [describe](Call& call) {
    const Tensor& many = call.in[0];
    const Output& few = call.out[0];
    if (has_empty_input(call)) return write_zeros(call);
    if (!is_floating(few.type) || !has_one_type(call)) return false;
    const Broadcast shapes = describe(call.keywords, few, many);
    const Lengths full = lengths_of(shapes.many);
    const Expression terms(kernels::identity(), floating_type(few.type, few.type), full,
                           {operand(many, full)});
    few.size == many.size ? evaluate(terms, target(few))
                          : reduce(Fold::kQuickSum, terms, lengths_of(shapes.few), target(few));
    return true;
  };
  return Operator(name).replace(sum).adds();
}

void require_counts(const Keywords& keywords, const char* name) {
  for (const Index count : keywords.integers(name).value_or(Integers())) {
    require(count >= 0, name, " must not be negative, but holds ", count);
  }
}

void check_tile(const Keywords& keywords, const Shape&) { require_counts(keywords, "reps"); }
void check_target(const Keywords& keywords, const Shape&) { require_counts(keywords, "shape"); }

bool infer_broadcast_axes(ShapeInference& shapes) {
  require_counts(shapes.keywords, "size");
  const int ndim = shapes.in(0).ndim;
  if (ndim < 0) return false;
  Integers axes = shapes.keywords.integers("axis").value_or(Integers());
  bool is_changed = false;
  for (Index& axis : axes) {
    is_changed |= axis < 0;
    axis = checked_axis(axis, ndim);
  }
  return is_changed ? shapes.run_stock({{"axis", tuple_text(axes)}}) : shapes.run_stock();
}

// The stock function drops the other axes when there are no repeats.
bool infer_repeated(ShapeInference& shapes) {
  const auto axis = shapes.keywords.integer("axis");
  if (!axis || shapes.keywords.integer("repeats") != 0 || !shapes.in(0).is_known()) {
    return shapes.run_stock();
  }
  Integers lengths = shapes.in(0).lengths();
  lengths[checked_axis(*axis, lengths.size())] = 0;
  shapes.set_out(0, lengths);
  return true;
}

// The stock gradient is zero.
GradientGraph::Values without_new_axes(GradientGraph& graph) {
  // reshape_like refuses a scalar, and a backward operator serves only one input.
  if (graph.inputs() == 1) return graph.apply("_backward_reshape", {graph.gradient_of_output(0)});
  GradientGraph::Values gradients;
  for (int i = 0; i < graph.inputs(); ++i) {
    const auto head = graph.gradient_of_output(i);
    gradients.push_back(graph.apply("reshape_like", {head, graph.input(i)})[0]);
  }
  return gradients;
}

const Family family([]() -> Operators {
  return {
      Operator("broadcast_to").replace(forward(as_broadcast)).shapes(checking(check_target)),
      Operator("broadcast_axis").replace(forward(as_broadcast)).shapes(infer_broadcast_axes),
      Operator("broadcast_like").replace(forward(as_broadcast)),
      Operator("_npi_broadcast_to").replace(forward(as_broadcast)),
      Operator("tile").replace(forward(as_tiles)).shapes(checking(check_tile)),
      Operator("repeat").replace(forward(as_repeats)).shapes(infer_repeated),
      Operator("_np_atleast_1d").gradient(without_new_axes),
      Operator("_np_atleast_2d").gradient(without_new_axes),
      Operator("_np_atleast_3d").gradient(without_new_axes),
      backward("_broadcast_backward", as_broadcast),
      backward("_backward_np_broadcast_to", as_broadcast),
      backward("_backward_tile", as_tiles),
      backward("_backward_repeat", as_repeats),
  };
});

}  // namespace
}  // namespace extension
