// Reading and writing slices.
#include <algorithm>

#include "ops/tensor/views.h"

namespace extension {
namespace {

// The part of `whole` that the call means. `part` has its shape, or is null.
using Locate = View (*)(const Keywords&, const Tensor& whole, const Tensor* part);

View by_ranges(const Keywords& keywords, const Tensor& whole, const Tensor*) {
  const auto begins = keywords.optional_integers("begin"), ends = keywords.optional_integers("end");
  const auto steps = keywords.optional_integers("step");
  require(begins.size() == ends.size() && int(begins.size()) <= whole.ndim &&
              (steps.empty() || steps.size() == begins.size()),
          "begin, end and step must be equally long, and no longer than the shape ", whole);
  View view = whole;
  for (size_t axis = 0; axis < begins.size(); ++axis) {
    const Range range(whole.shape[axis], begins[axis], ends[axis],
                      steps.empty() ? 1 : steps[axis].value_or(1));
    view.narrow(axis, range.first, range.count, range.step);
  }
  return view;
}

View by_axis(const Keywords& keywords, const Tensor& whole, const Tensor* part) {
  const int axis = checked_axis(keywords.integer("axis").value(), whole.ndim);
  const Index begin = keywords.integer("begin").value_or(0);
  return View(whole).narrow(axis, begin < 0 ? begin + whole.shape[axis] : begin, part->shape[axis]);
}

View by_likeness(const Keywords&, const Tensor& whole, const Tensor* part) {
  View view = whole;
  for (int axis = 0; axis < whole.ndim; ++axis) view.narrow(axis, 0, part->shape[axis]);
  return view;
}

Run forward(Locate locate) {
  return moving([locate](Call& call) {
    View(call.out[0]).assign(locate(call.keywords, call.in[0], &call.out[0]));
  });
}

Run backward(Locate locate) {
  return moving([locate](Call& call) {
    for (const Output& output : call.out) {
      if (output.wanted()) fill_with_zeros(output);
    }
    if (call.out[0].wanted()) locate(call.keywords, call.out[0], &call.in[0]).assign(call.in[0]);
  });
}

void assign_array(Call& call) {
  const View target = by_ranges(call.keywords, call.out[0], nullptr);
  const std::vector<Buffer> copies = start_update(call);
  target.assign(call.in[1]);
}

void assign_scalar(Call& call) {
  const View target = by_ranges(call.keywords, call.out[0], nullptr);
  const std::vector<Buffer> copies = start_update(call);
  target.assign(Scalar(call.keywords, "scalar", call.out[0].type));
}

const Family family([]() -> Operators {
  return {
      Operator("slice").replace(forward(by_ranges)),
      Operator("_backward_slice").replace(backward(by_ranges)),
      Operator("slice_axis").replace(forward(by_axis)),
      Operator("_backward_slice_axis").replace(backward(by_axis)),
      Operator("slice_like").replace(forward(by_likeness)),
      Operator("_backward_slice_like").replace(backward(by_likeness)),
      Operator("_slice_assign").replace(moving(assign_array)).in_place(),
      Operator("_slice_assign_scalar").replace(moving(assign_scalar)).when(has_scalars).in_place(),
  };
});

}  // namespace
}  // namespace extension
