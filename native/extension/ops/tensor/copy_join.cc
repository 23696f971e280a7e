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

// Copies the parts into the whole, or outputs out of it, where each has `outer` rows. Declines
// parts that do not make it up.
template <class Part>
bool copy_rows(Index outer, const Tensor& whole, const std::vector<Part>& parts) {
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

template <class Part>
bool copy_parts(const Call& call, FindAxis find_axis, const Tensor& whole,
                const std::vector<Part>& parts) {
  return whole.is_known() && whole.size > 0 && whole.ndim > 0 &&
         copy_rows(whole.extent(0, find_axis(call.keywords, whole.ndim)), whole, parts);
}

Run join(FindAxis find_axis) {
  return [find_axis](Call& call) { return copy_parts(call, find_axis, call.out[0], call.in); };
}

Run split(FindAxis find_axis) {
  return [find_axis](Call& call) { return copy_parts(call, find_axis, call.in[0], call.out); };
}

template <class Part>
bool are_images(const std::vector<Part>& arrays, Index block) {
  return std::all_of(arrays.begin(), arrays.end(), [&](const Tensor& array) {
    return array.type == Type::kFloat32 && array.ndim == 4 && array.size > 0 &&
           array.shape[1] % block == 0;
  });
}

bool is_along_channels(const Call& call, Index block) {
  return are_images(call.in, block) && are_images(call.out, block) &&
         call.keywords.integer("dim").value_or(1) == 1;
}

// oneDNN joins whole blocks of channels in the convolutions' own layout.
bool is_not_for_onednn(const Call& call) {
  const auto is_written = [](const Output& output) { return output.request == Request::kWrite; };
  return !is_along_channels(call, 16) || !std::all_of(call.out.begin(), call.out.end(), is_written);
}

// So do we, as it would copy a lone image a value at a time. The first `read` inputs and the
// outputs all get the kind of layout of the first such input that is not row-major.
bool choose_one_layout(const Call& call, Blocks& blocks, size_t read) {
  if (!is_along_channels(call, 1)) return false;
  size_t leader = 0;
  while (leader + 1 < read && blocks.in[leader] <= 1) ++leader;
  const Index block = std::max<Index>(1, blocks.in[leader]);
  const bool has_channels_last = block > 1 && block == call.in[leader].shape[1];
  if (!has_channels_last && !is_along_channels(call, block)) return false;
  const auto block_for = [&](const Tensor& array) {
    return has_channels_last ? array.shape[1] : block;
  };
  std::transform(call.in.begin(), call.in.begin() + read, blocks.in.begin(), block_for);
  std::transform(call.out.begin(), call.out.end(), blocks.out.begin(), block_for);
  return true;
}

// The channels lie together for each pixel if they are all in one block, and else for each image.
Index rows_of_channels(const Tensor& images, Index block) {
  return block == images.shape[1] ? images.size / block : images.shape[0];
}

constexpr BlockedRun kJoinChannels{[](const Call& call, Blocks& blocks) {
                                     return choose_one_layout(call, blocks, call.in.size());
                                   },
                                   [](Call& call, const Blocks& blocks) {
                                     return copy_rows(rows_of_channels(call.out[0], blocks.out[0]),
                                                      call.out[0], call.in);
                                   }};
constexpr BlockedRun kSplitChannels{
    [](const Call& call, Blocks& blocks) { return choose_one_layout(call, blocks, 1); },
    [](Call& call, const Blocks& blocks) {
      return copy_rows(rows_of_channels(call.in[0], blocks.in[0]), call.in[0], call.out);
    }};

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
      Operator("Concat").tries_first({kJoinChannels}).replace(join(by_dim)).when(is_not_for_onednn),
      Operator("_backward_Concat")
          .tries_first({kSplitChannels})
          .replace(split(by_dim))
          .when(is_not_for_onednn),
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
