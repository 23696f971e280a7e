// Operators that read or write an array at given indices.
#include <algorithm>
#include <cstring>

#include "ops/tensor/selections.h"

namespace extension {
namespace {

// What `indices` select from `table`.
using Select = Selection (*)(const Keywords&, const Tensor& table, const Tensor& indices);

// Brings indices into [0, length), as the mode says. Mode "raise" wraps those down to `lowest`.
Integers confined(const Tensor& given, Index length, std::string_view mode, Index lowest = 0) {
  require(length > 0 || given.size == 0, "cannot take indices from an empty axis");
  Integers indices = whole_numbers(given);
  const bool clips = mode == "clip", wraps = mode == "wrap";
  for (Index& index : indices) {
    if (index >= 0 && index < length) continue;
    require(clips || wraps || (index < 0 && index >= lowest), "indices must be between ", lowest,
            " and ", length - 1, ", but hold ", index);
    index = clips ? std::clamp<Index>(index, 0, length - 1) : (index % length + length) % length;
  }
  return indices;
}

Selection for_take(const Keywords& keywords, const Tensor& table, const Tensor& indices) {
  const int axis = checked_axis(keywords.integer("axis").value_or(0), table.ndim);
  const std::string_view mode = keywords.text("mode").value_or("clip");
  const Index length = table.shape[axis], lowest = keywords.flag("__from_end__") ? -length : 0;
  return along_axis(table, axis, confined(indices, length, mode, lowest));
}

Selection for_embedding(const Keywords&, const Tensor& table, const Tensor& indices) {
  return along_axis(table, 0, confined(indices, table.shape[0], "clip"));
}

// Negative indices pad a sequence, and pass.
void require_below(const Tensor& indices, Index length, const char* kind, const char* advice) {
  for (const Index index : whole_numbers(indices)) {
    require(index < length, "the ", kind, " ", index, " is past the last, which is ", length - 1,
            ". ", advice);
  }
}

void check_words(const Call& call) {
  require_below(call.in[0], call.in[1].shape[0], "index", "Raise input_dim, or clip the data");
}

// Gluon's cross-entropy loss gives the hidden keyword.
void check_labels(const Call& call) {
  if (!call.keywords.flag("__labels__")) return;
  const int axis = checked_axis(call.keywords.integer("axis").value_or(-1), call.in[0].ndim);
  require_below(call.in[1], call.in[0].shape[axis], "label",
                "Count from 0, or give it a sample_weight of 0");
}

Selection for_index_copy(const Keywords&, const Tensor& table, const Tensor& indices) {
  return along_axis(table, 0, confined(indices, table.shape[0], "raise"));
}

Selection for_mask(const Keywords&, const Tensor& table, const Tensor& mask) {
  Integers indices;
  with_elements(mask.type, mask.data, [&](auto* flags) {
    for (Index i = 0; i < mask.size; ++i) {
      if (flags[i] != 0) indices.push_back(i);
    }
  });
  return along_axis(table, 0, std::move(indices));
}

Selection for_pick(const Keywords& keywords, const Tensor& table, const Tensor& indices) {
  const int axis = checked_axis(keywords.integer("axis").value_or(-1), table.ndim);
  const Index length = table.shape[axis], outer = table.extent(0, axis);
  const Index inner = table.extent(axis + 1, table.ndim);
  require(indices.size == outer * inner, "index of shape ", indices,
          " does not suit data of shape ", table);
  Integers places = confined(indices, length, keywords.text("mode").value_or("clip"));
  for (Index slab = 0; slab < outer; ++slab) {
    Index* place = places.data() + slab * inner;
    for (Index i = 0; i < inner; ++i) place[i] = (slab * length + place[i]) * inner + i;
  }
  return {1, table.size, 1, std::move(places)};
}

// `indices` has a row for each of the table's first axes. A negative index counts from the end.
template <bool kRaisesIndexError>
Selection for_coordinates(const Keywords&, const Tensor& table, const Tensor& indices) {
  const int axes = indices.shape[0];
  require(axes > 0, "indices must have a row for at least one axis");
  const Index count = indices.extent(1, indices.ndim);
  const Integers coordinates = whole_numbers(indices);
  Integers places(count);
  for (int axis = 0; axis < axes; ++axis) {
    const Index length = table.shape[axis];
    for (Index i = 0; i < count; ++i) {
      const Index index = coordinates[axis * count + i];
      if (index < -length || index >= length) {
        const std::string problem = "index " + std::to_string(index) +
                                    " is out of bounds for axis " + std::to_string(axis) +
                                    " with size " + std::to_string(length);
        if (kRaisesIndexError) throw std::out_of_range("IndexError: " + problem);
        refuse("indices: ", problem);
      }
      places[i] = places[i] * length + (index < 0 ? index + length : index);
    }
  }
  return {1, table.extent(0, axes), table.extent(axes, table.ndim), std::move(places)};
}

Run reading(Select select, int table = 0) {
  const auto read = [=](Call& call) {
    gather(select(call.keywords, call.in[table], call.in[1 - table]), call.in[table], call.out[0]);
  };
  return moving(read, table);
}

// The inputs are the gradient and, last, the indices. The indices' own gradient is zero.
Run gradient_of_reading(Select select, int table = 0) {
  return [=](Call& call) {
    const Output& sums = call.out[table];
    if (!sums.is_known() || !is_arithmetic(sums.type) || sums.type != call.in[0].type) return false;
    if (sums.wanted()) accumulate(select(call.keywords, sums, call.in.back()), call.in[0], sums);
    for (const Output& other : call.out) {
      if (&other != &sums && other.request == Request::kWrite) fill_with_zeros(other);
    }
    return true;
  };
}

void scatter_into_zeros(Call& call) {
  const Selection selection = for_coordinates<false>(call.keywords, call.out[0], call.in[1]);
  fill_with_zeros(call.out[0]);
  scatter(selection, call.in[0], call.out[0]);
}

void check_room(const Keywords& keywords, const Shape& data) {
  if (!data.is_known() || data.extent(0, data.ndim) == 0) return;
  const Integers shape = keywords.integers("shape").value_or(Integers());
  require(std::count(shape.begin(), shape.end(), 0) == 0, "shape has no room for the data");
}

Run updating(Select select, int indices, int values) {
  return moving([=](Call& call) {
    const Selection selection = select(call.keywords, call.out[0], call.in[indices]);
    require(call.in[values].size == selection.count() * selection.inner &&
                call.in[values].type == call.out[0].type,
            "the new values must have the array's type, and a row for each index");
    const std::vector<Buffer> copies = start_update(call);
    scatter(selection, call.in[values], call.out[0]);
  });
}

// The inputs are the gradient, the old array, the indices and the new rows.
bool gradient_of_index_copy(Call& call) {
  const Tensor& gradient = call.in[0];
  const Output &old = call.out[0], &indices = call.out[1], &rows = call.out[2];
  const Selection selection = for_index_copy(call.keywords, gradient, call.in[2]);
  if (rows.wanted()) gather(selection, gradient, rows);
  if (indices.wanted()) fill_with_zeros(indices);
  if (!old.wanted()) return true;
  copy_to(old, gradient);
  for (const Index index : selection.indices) {
    fill_with_zeros(old.part(index * selection.inner, selection.inner));
  }
  return true;
}

bool one_hot(Call& call) {
  const Output& out = call.out[0];
  if (!out.is_known()) return false;
  const Index depth = out.columns(), bytes = element_bytes(out.type);
  const Scalar on(call.keywords, "on_value", out.type, 1);
  View(out).assign(Scalar(call.keywords, "off_value", out.type));
  Index row = 0;
  for (const Index index : whole_numbers(call.in[0])) {
    if (index >= 0 && index < depth) std::memcpy(out.part(row + index, 1).data, on.data(), bytes);
    row += depth;
  }
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("take").replace(reading(for_take)),
      Operator("_backward_take").replace(gradient_of_reading(for_take)).adds(),
      Operator("Embedding").check(check_words).replace(reading(for_embedding, 1)),
      Operator("_backward_Embedding").replace(gradient_of_reading(for_embedding, 1)).adds(),
      Operator("pick").check(check_labels).replace(reading(for_pick)),
      Operator("_backward_pick").replace(gradient_of_reading(for_pick)).adds(),
      Operator("gather_nd").replace(reading(for_coordinates<true>)),
      Operator("_backward_gather_nd").replace(gradient_of_reading(for_coordinates<false>)).adds(),
      Operator("scatter_nd").replace(moving(scatter_into_zeros)).shapes(checking(check_room)),
      Operator("_scatter_set_nd").replace(updating(for_coordinates<false>, 2, 1)).in_place(),
      Operator("_contrib_index_copy").replace(updating(for_index_copy, 1, 2)).in_place(),
      Operator("_contrib_backward_index_copy").replace(gradient_of_index_copy),
      Operator("_backward_contrib_boolean_mask").replace(gradient_of_reading(for_mask)).adds(),
      Operator("one_hot").replace(one_hot).when(has_scalars),
  };
});

}  // namespace
}  // namespace extension
