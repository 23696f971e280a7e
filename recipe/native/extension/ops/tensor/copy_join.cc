// Joining arrays along an axis, and splitting one. Each is the other's gradient.
#include <algorithm>

#include "ops/tensor/views.h"

namespace extension {
namespace {

// Finds the axis in the joined array.
using FindAxis = int (*)(const Keywords&, int ndim);

int by_dim(const Keywords& keywords, int ndim) {
  return checked_axis(keywords.integer("dim").value_or(1), ndim, "dim");
}
template <int kDefault>
int by_axis(const Keywords& keywords, int ndim) {
  return checked_axis(keywords.integer("axis").value_or(kDefault), ndim);
}
template <int kAxis>
int fixed(const Keywords&, int ndim) {
  return std::min(kAxis, ndim - 1);
}

// Copies the parts into the whole, or if they are outputs out of it. Declines unless they make it
// up.
template <class Part>
bool copy_parts(const Call& call, FindAxis find_axis, const Tensor& whole,
                const std::vector<Part>& parts) {
  if (!whole.is_known() || whole.size == 0 || whole.ndim == 0) return false;
  const Index outer = whole.extent(0, find_axis(call.keywords, whole.ndim));
  Integers starts(parts.size() + 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].is_known() || parts[i].type != whole.type) return false;
    starts[i + 1] = starts[i] + parts[i].size / outer;
  }
  if (starts.back() * outer != whole.size) return false;
  std::vector<kernels::Copy> copies;
  copies.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    const Index width = starts[i + 1] - starts[i];
    if (width == 0) continue;
    const Index own_shape[] = {outer, width}, joined[] = {outer, starts.back()};
    const View own(parts[i], Shape{own_shape, 2});
    View place(whole, Shape{joined, 2});
    place.narrow(1, starts[i], width);
    if constexpr (std::is_same_v<Part, Output>) {
      if (parts[i].wanted()) copies.push_back(own.copy_from(place));
    } else {
      copies.push_back(place.copy_from(own));
    }
  }
  kernels::copy_interleaved(element_bytes(whole.type), std::move(copies));
  return true;
}

Run join(FindAxis find_axis) {
  return [find_axis](Call& call) { return copy_parts(call, find_axis, call.out[0], call.in); };
}

Run split(FindAxis find_axis) {
  return [find_axis](Call& call) { return copy_parts(call, find_axis, call.in[0], call.out); };
}

// oneDNN joins whole blocks of channels in the convolutions' own layout.
bool is_not_for_onednn(const Call& call) {
  const auto has_blocks = [](const Tensor& array) {
    return array.type == Type::kFloat32 && array.ndim == 4 && array.size > 0 &&
           array.shape[1] % 16 == 0;
  };
  const auto is_written = [](const Output& output) { return output.request == Request::kWrite; };
  return !std::all_of(call.in.begin(), call.in.end(), has_blocks) ||
         !std::all_of(call.out.begin(), call.out.end(), is_written) ||
         call.keywords.integer("dim").value_or(1) != 1;
}

// The shape in which an input takes part.
using Promote = Integers (*)(const Shape&);

Integers flattened(const Shape& array) { return {array.extent(0, array.ndim)}; }
Integers at_least_1d(const Shape& array) { return array.ndim < 1 ? Integers{1} : array.lengths(); }
Integers as_row(const Shape& array) {
  return array.ndim < 2 ? Integers{1, array.columns()} : array.lengths();
}
Integers as_column(const Shape& array) {
  return array.ndim < 2 ? Integers{array.columns(), 1} : array.lengths();
}
Integers at_least_3d(const Shape& array) {
  return array.ndim < 3 ? Integers{array.rows(), array.columns(), 1} : array.lengths();
}

bool are_inputs_known(const ShapeInference& shapes) {
  for (int i = 0; i < shapes.inputs(); ++i) {
    if (!shapes.in(i).is_known()) return false;
  }
  return true;
}

// The stock functions overwrite their inputs' shapes, which other nodes of a graph then see.
bool infer_joined(ShapeInference& shapes, Promote promote, FindAxis find_axis) {
  if (!are_inputs_known(shapes)) return false;
  Integers joined = promote(shapes.in(0));
  const int axis = find_axis(shapes.keywords, joined.size());
  for (int i = 1; i < shapes.inputs(); ++i) {
    Integers part = promote(shapes.in(i));
    if (part.size() == joined.size()) part[axis] = joined[axis] += part[axis];
    require(part == joined, "cannot join arrays of shapes ", shapes.in(0), " and ", shapes.in(i));
  }
  shapes.set_out(0, joined);
  return true;
}

bool infer_concatenated(ShapeInference& shapes) {
  const KeywordList given = shapes.keywords.with();
  const bool flattens =
      std::count(given.begin(), given.end(), KeywordList::value_type("axis", "None"));
  return flattens ? infer_joined(shapes, flattened, fixed<0>) : shapes.run_stock();
}

// The stock function overlooks inputs that disagree, and then reads past the smaller.
bool infer_stacked(ShapeInference& shapes) {
  for (int i = 1; i < shapes.inputs(); ++i) {
    const Shape first = shapes.in(0), other = shapes.in(i);
    require(!first.is_known() || !other.is_known() || first.has_shape_of(other),
            "cannot stack arrays of shapes ", first, " and ", other);
  }
  return shapes.run_stock();
}

void check_split_axis(const Keywords& keywords, const Shape& data) {
  by_axis<1>(keywords, data.ndim);
}

const Family family([]() -> Operators {
  Operators all{
      Operator("Concat").replace(join(by_dim)).when(is_not_for_onednn),
      Operator("_backward_Concat").replace(split(by_dim)).when(is_not_for_onednn),
      Operator("_rnn_param_concat").replace(join(by_dim)),
      Operator("_npi_concatenate").replace(join(by_axis<0>)).shapes(infer_concatenated),
      Operator("_backward_np_concat").replace(split(by_axis<0>)),
      Operator("stack").replace(join(by_axis<0>)).shapes(infer_stacked),
      Operator("_npi_stack").replace(join(by_axis<0>)).shapes(infer_stacked),
      Operator("_backward_stack").replace(split(by_axis<0>)),
      Operator("SliceChannel").replace(split(by_axis<1>)).shapes(checking(check_split_axis)),
      Operator("_backward_SliceChannel").replace(join(by_axis<1>)),
      Operator("_split_v2").replace(split(by_axis<1>)).shapes(checking(check_split_axis)),
      Operator("_npi_dsplit").replace(split(by_axis<1>)),
      Operator("_split_v2_backward").replace(join(by_axis<1>)),
      Operator("_npi_hsplit").replace(split(fixed<1>)),
      Operator("_npi_hsplit_backward").replace(join(fixed<1>)),
  };
  const auto add_stack = [&](const std::string& name, Promote promote, FindAxis axis) {
    const auto infer = [=](ShapeInference& shapes) { return infer_joined(shapes, promote, axis); };
    all.push_back(Operator("_npi_" + name).replace(join(axis)).shapes(infer));
    all.push_back(Operator("_backward_np_" + name).replace(split(axis)));
  };
  add_stack("vstack", as_row, fixed<0>);
  add_stack("hstack", at_least_1d, fixed<1>);
  add_stack("column_stack", as_column, fixed<1>);
  add_stack("dstack", at_least_3d, fixed<2>);
  return all;
});

}  // namespace
}  // namespace extension
