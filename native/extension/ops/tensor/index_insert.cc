// mx.np.insert. The stock operators mishandle broadcast values, and never check an array's indices.
#include <algorithm>
#include <numeric>

#include "ops/tensor/selections.h"

namespace extension {
namespace {

// How the places are given. An array of them is the last input.
enum class Places { kInteger, kSlice, kArray };

struct Insertion {
  Insertion(Places kind, const Keywords& keywords, const Shape& array, const Shape& values,
            const Shape& places) {
    const auto given_axis = keywords.integer("axis");
    lengths = given_axis ? array.lengths() : Integers{array.extent(0, array.ndim)};
    const int ndim = lengths.size();
    axis = checked_axis(given_axis.value_or(0), ndim);
    require(values.extent(0, values.ndim - ndim) == 1, "values of shape ", values,
            " have too many axes");
    for (int place = ndim; place > 0; --place) value_lengths.push_back(values.from_end(place));

    require(kind != Places::kArray || places.ndim <= 1, "obj must have at most one axis");
    is_at_number = kind == Places::kInteger || (kind == Places::kArray && places.ndim == 0);
    count = kind == Places::kSlice   ? range(keywords).count
            : kind == Places::kArray ? places.extent(0, places.ndim)
                                     : 1;
    if (count == 1) count = value_lengths[is_at_number ? 0 : axis];
  }

  Range range(const Keywords& keywords) const {
    return {lengths[axis], keywords.integer("start"), keywords.integer("stop"),
            keywords.integer("step").value_or(1)};
  }

  Integers lengths_with(Index length) const {
    Integers changed = lengths;
    changed[axis] = length;
    return changed;
  }

  Integers lengths, value_lengths;
  int axis;
  Index count;
  // NumPy then takes the values' first axis for `axis`.
  bool is_at_number;
};

bool has_scalar_value(const Keywords& keywords) { return keywords.text("val").has_value(); }

bool infer_shapes(Places kind, ShapeInference& shapes) {
  for (int i = 0; i < shapes.inputs(); ++i) {
    if (!shapes.in(i).is_known()) return false;
  }
  if (shapes.in(0).ndim == 0 && shapes.keywords.text("axis")) return shapes.run_stock();
  const Insertion insertion(kind, shapes.keywords, shapes.in(0),
                            has_scalar_value(shapes.keywords) ? Shape{nullptr, 0} : shapes.in(1),
                            shapes.in(shapes.inputs() - 1));
  shapes.set_out(0, insertion.lengths_with(insertion.lengths[insertion.axis] + insertion.count));
  return true;
}

// Where the new rows lie in the result.
Integers new_places(Places kind, const Call& call, const Insertion& insertion) {
  Integers places;
  if (kind == Places::kArray) places = whole_numbers(call.in.back());
  if (kind == Places::kInteger) places = {call.keywords.integer("int_ind").value_or(0)};
  if (kind == Places::kSlice) {
    const Range range = insertion.range(call.keywords);
    for (Index i = 0; i < range.count; ++i) places.push_back(range.first + i * range.step);
  }
  const Index length = insertion.lengths[insertion.axis];
  for (Index& place : places) {
    require(place >= -length && place <= length, "obj holds ", place,
            ", which is out of bounds for an axis of length ", length);
    if (place < 0) place += length;
  }
  if (places.size() == 1) places.resize(insertion.count, Index(places[0]));
  Integers order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return places[a] < places[b]; });
  for (size_t rank = 0; rank < order.size(); ++rank) places[order[rank]] += rank;
  return places;
}

Integers other_places(const Integers& places, Index length) {
  std::vector<char> is_taken(length);
  for (const Index place : places) is_taken[place] = true;
  Integers others;
  for (Index place = 0; place < length; ++place) {
    if (!is_taken[place]) others.push_back(place);
  }
  return others;
}

void broadcast_values(const Call& call, const Insertion& insertion, const Tensor& rows) {
  if (has_scalar_value(call.keywords)) {
    return View(rows).assign(Scalar(call.keywords, "val", rows.type));
  }
  Buffer memory;
  Tensor values = call.in[1];
  values.type = rows.type;
  values.data = memory.reserve(values.bytes());
  convert_to(values, call.in[1]);
  View source(values, insertion.value_lengths);
  for (int axis = 0; insertion.is_at_number && axis < insertion.axis; ++axis) {
    source.swap(axis, axis + 1);
  }
  View(rows).assign(source);
}

void insert(Places kind, Call& call) {
  const Output& out = call.out[0];
  const Insertion insertion(kind, call.keywords, call.in[0],
                            has_scalar_value(call.keywords) ? Shape{nullptr, 0} : call.in[1],
                            call.in.back());
  const int axis = insertion.axis;
  const Integers places = new_places(kind, call, insertion);
  const Integers lengths = insertion.lengths_with(insertion.count);
  Buffer memory;
  Tensor rows{{lengths.data(), out.ndim}, nullptr, out.type, out.size - call.in[0].size};
  rows.data = memory.reserve(rows.bytes());
  broadcast_values(call, insertion, rows);
  scatter(along_axis(out, axis, places), rows, out);
  scatter(along_axis(out, axis, other_places(places, out.shape[axis])), call.in[0], out);
}

Operator described(const char* name, Places kind) {
  return Operator(name)
      .replace(moving([kind](Call& call) { insert(kind, call); }))
      .when([](const Call& call) { return has_scalars(call) && call.out[0].ndim > 0; })
      .shapes([kind](ShapeInference& shapes) { return infer_shapes(kind, shapes); });
}

const Family family([]() -> Operators {
  return {described("_npi_insert_scalar", Places::kInteger),
          described("_npi_insert_slice", Places::kSlice),
          described("_npi_insert_tensor", Places::kArray)};
});

}  // namespace
}  // namespace extension
