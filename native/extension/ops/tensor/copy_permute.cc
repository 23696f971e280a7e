// Operators that reorder all of an array's elements.
#include <algorithm>
#include <numeric>

#include "ops/tensor/views.h"

namespace extension {
namespace {

Integers checked_axes(const Keywords& keywords, const char* name, int ndim) {
  Integers axes = keywords.integers(name).value_or(Integers());
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = checked_axis(*axis, ndim, name);
    require(std::count(axes.begin(), axis, *axis) == 0, name, " repeats axis ", *axis);
  }
  return axes;
}

Integers all_axes(int ndim) {
  Integers axes(ndim);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void transpose(Call& call) {
  const int ndim = call.in[0].ndim;
  Integers order = checked_axes(call.keywords, "axes", ndim);
  if (order.empty()) {
    order = all_axes(ndim);
    std::reverse(order.begin(), order.end());
  }
  View(call.out[0]).assign(View(call.in[0]).permute(order));
}

void check_axes(const Keywords& keywords, const Shape& data) {
  checked_axes(keywords, "axes", data.ndim);
}

void swap_axes(Call& call) {
  const auto axis = [&](const char* name) {
    return checked_axis(call.keywords.integer(name).value_or(0), call.in[0].ndim, name);
  };
  View(call.out[0]).assign(View(call.in[0]).swap(axis("dim1"), axis("dim2")));
}

void move_axes(Call& call) {
  const int ndim = call.in[0].ndim;
  const Integers from = checked_axes(call.keywords, "source", ndim);
  const Integers to = checked_axes(call.keywords, "destination", ndim);
  Integers order(ndim, -1);
  for (size_t i = 0; i < from.size(); ++i) order[to.at(i)] = from[i];
  for (int axis = 0; axis < ndim; ++axis) {
    if (std::count(from.begin(), from.end(), axis) == 0) {
      *std::find(order.begin(), order.end(), -1) = axis;
    }
  }
  View(call.out[0]).assign(View(call.in[0]).permute(order));
}

void check_moves(const Keywords& keywords, const Shape& data) {
  for (const char* name : {"source", "destination"}) checked_axes(keywords, name, data.ndim);
}

void flip(Call& call) {
  View source = call.in[0];
  for (const Index axis : call.keywords.integers("axis").value_or(all_axes(source.ndim()))) {
    source.flip(checked_axis(axis, source.ndim()));
  }
  View(call.out[0]).assign(source);
}

void check_flip(const Keywords& keywords, const Shape& data) {
  for (const Index axis : keywords.integers("axis").value_or(Integers())) {
    checked_axis(axis, data.ndim);
  }
}

Index modulo(Index value, Index length) { return (value % length + length) % length; }

void rotate(Call& call) {
  View source = call.in[0];
  const Integers axes = checked_axes(call.keywords, "axes", source.ndim());
  const Index turns = modulo(call.keywords.integer("k").value_or(1), 4);
  if (turns == 1 || turns == 2) source.flip(axes.at(1));
  if (turns >= 2) source.flip(axes.at(0));
  if (turns % 2 == 1) source.swap(axes[0], axes.at(1));
  View(call.out[0]).assign(source);
}

// The stock gradient turns on in the same direction.
GradientGraph::Values rotate_back(GradientGraph& graph) {
  const std::string turns = std::to_string(-graph.keywords.integer("k").value_or(1));
  return graph.apply("_npi_rot90", {graph.gradient_of_output(0)},
                     graph.keywords.with({{"k", turns}}));
}

void roll_from(int axis, const Integers& shifts, const View& target, const View& source) {
  while (axis < target.ndim() && shifts[axis] == 0) ++axis;
  if (axis == target.ndim()) return target.assign(source);
  const Index shift = shifts[axis], rest = target.length(axis) - shift;
  roll_from(axis + 1, shifts, View(target).narrow(axis, 0, shift),
            View(source).narrow(axis, rest, shift));
  roll_from(axis + 1, shifts, View(target).narrow(axis, shift, rest),
            View(source).narrow(axis, 0, rest));
}

void roll(Call& call) {
  const auto given_axes = call.keywords.integers("axis");
  const Integers lengths = given_axes ? call.in[0].lengths() : Integers{call.in[0].size};
  const Integers axes = given_axes.value_or(Integers{0});
  const Integers given = call.keywords.integers("shift").value_or(Integers());
  require(given.size() == 1 || given.size() == axes.size(), "shift needs a value for each axis");
  Integers shifts(lengths.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis(axes[i], lengths.size());
    shifts[axis] = modulo(given[given.size() == 1 ? 0 : i], lengths[axis]);
  }
  roll_from(0, shifts, View(call.out[0], lengths), View(call.in[0], lengths));
}

// Views of the array with more channels, and of the one with more pixels, that match.
std::pair<View, View> depth_and_space(const Call& call, const Tensor& deep, const Tensor& wide) {
  const Index block = call.keywords.integer("block_size").value();
  const Index batch = wide.shape[0], channels = wide.shape[1];
  const Index height = deep.shape[2], width = deep.shape[3];
  View depth(deep, Integers{batch, block, block, channels, height, width});
  return {depth.permute({0, 3, 4, 1, 5, 2}),
          View(wide, Integers{batch, channels, height, block, width, block})};
}

void depth_to_space(Call& call) {
  const auto [depth, space] = depth_and_space(call, call.in[0], call.out[0]);
  space.assign(depth);
}

void space_to_depth(Call& call) {
  const auto [depth, space] = depth_and_space(call, call.out[0], call.in[0]);
  depth.assign(space);
}

void check_block(const Keywords& keywords, const Shape&) {
  const Index block = keywords.integer("block_size").value();
  require(block > 0 && block < 1 << 15, "block_size must be between 1 and 32767, not ", block);
}

const Family family([]() -> Operators {
  const auto replaced = [](const char* name, void (*move)(Call&)) {
    return Operator(name).replace(moving(move));
  };
  return {
      replaced("transpose", transpose).shapes(checking(check_axes)),
      replaced("_np_transpose", transpose),
      replaced("SwapAxis", swap_axes),
      replaced("_backward_SwapAxis", swap_axes),
      replaced("_np_moveaxis", move_axes).shapes(checking(check_moves)),
      replaced("reverse", flip).shapes(checking(check_flip)),
      replaced("_backward_reverse", flip),
      replaced("_npi_flip", flip).shapes(checking(check_flip)),
      replaced("_backward_npi_flip", flip),
      replaced("_npi_rot90", rotate).shapes(checking(check_axes)).gradient(rotate_back),
      replaced("_np_roll", roll),
      replaced("depth_to_space", depth_to_space).shapes(checking(check_block)),
      replaced("space_to_depth", space_to_depth).shapes(checking(check_block)),
  };
});

}  // namespace
}  // namespace extension
