// mx.nd.pad and mx.np.pad. The former crops where a width is negative.
#include <algorithm>

#include "ops/tensor/selections.h"

namespace extension {
namespace {

// The widths before and after each axis in turn. As in NumPy, one width or pair serves all axes.
Integers widths_of(const Keywords& keywords, int ndim) {
  Integers widths = keywords.integers("pad_width").value_or(Integers());
  const std::string_view text = keywords.text("pad_width").value_or("");
  const bool is_one_tuple = std::count(text.begin(), text.end(), '(') <= 2;
  const int given = widths.size();
  if (is_one_tuple && (given == 1 || given == 2)) {
    for (int i = given; i < 2 * ndim; ++i) widths.push_back(widths[i % given]);
  }
  return widths;
}

std::string_view mode_of(const Keywords& keywords) {
  return keywords.text("mode").value_or("constant");
}

// Narrows both views to the elements that they share along an axis. Returns where those start.
Index narrow_to_shared(View& padded, View& plain, int axis, Index before) {
  const Index first = std::clamp<Index>(before, 0, padded.length(axis));
  const Index last = std::clamp(before + plain.length(axis), first, padded.length(axis));
  padded.narrow(axis, first, last - first);
  plain.narrow(axis, first - before, last - first);
  return first;
}

// Both arrays, with the axes before the first padded one merged into their first.
struct Views {
  Views(const Call& call, const Integers& all_widths)
      : leading(leading_axes(all_widths)),
        widths(all_widths.begin() + 2 * leading, all_widths.end()),
        padded(merged(call.out[0])),
        plain(merged(call.in[0])) {
    widths.insert(widths.begin(), 2, 0);
  }

  static int leading_axes(const Integers& widths) {
    const auto is_padded = [](Index width) { return width != 0; };
    return (std::find_if(widths.begin(), widths.end(), is_padded) - widths.begin()) / 2;
  }
  View merged(const Tensor& array) const {
    Integers lengths{array.extent(0, leading)};
    lengths.insert(lengths.end(), array.shape + leading, array.shape + array.ndim);
    return {array, lengths};
  }

  int leading;
  Integers widths;
  View padded, plain;
};

void pad_with_constant(const Call& call, const Integers& all_widths) {
  const Scalar value(call.keywords, "constant_value", call.out[0].type);
  Views views(call, all_widths);
  View &padded = views.padded, &plain = views.plain;
  std::vector<kernels::Copy> copies;
  const auto add = [&](const View& target, const View& source) {
    if (!target.is_empty()) copies.insert(copies.begin(), target.copy_from(source));
  };
  for (int axis = 1; axis < padded.ndim(); ++axis) {
    View before = padded, after = padded;
    const Index first = narrow_to_shared(padded, plain, axis, views.widths[2 * axis]);
    const Index last = first + padded.length(axis);
    add(before.narrow(axis, 0, first), value);
    add(after.narrow(axis, last, after.length(axis) - last), value);
  }
  // It comes first, as it fetches the lines that the borders are in.
  add(padded, plain);
  kernels::copy_interleaved(element_bytes(call.out[0].type), std::move(copies));
}

// Each side and corner is a mirrored or stretched part of the input. Returns false if one would
// need more than the input has, or if there are too many.
bool pad_with_parts(const Call& call, const Integers& all_widths) {
  constexpr int kMostPaddedAxes = 3;
  const Views views(call, all_widths);
  const std::string_view mode = mode_of(call.keywords);
  const Index skipped = mode == "reflect";
  if (views.plain.ndim() > 1 + kMostPaddedAxes || views.plain.is_empty()) return false;
  std::vector<std::pair<View, View>> parts{{views.padded, views.plain}};
  for (int axis = 1; axis < views.plain.ndim(); ++axis) {
    const Index length = views.plain.length(axis);
    const Index before = views.widths[2 * axis], after = views.widths[2 * axis + 1];
    if (std::min(before, after) < 0 ||
        (mode != "edge" && std::max(before, after) > length - skipped)) {
      return false;
    }
    for (size_t i = 0, inner = parts.size(); i < inner; ++i) {
      const auto add = [&](Index place, Index width, Index first) {
        if (width == 0) return;
        auto [target, source] = parts[i];
        parts.emplace_back(target.narrow(axis, place, width),
                           source.narrow(axis, first, mode == "edge" ? 1 : width, -1));
      };
      add(0, before, mode == "edge" ? 0 : before - 1 + skipped);
      add(before + length, after, length - 1 - skipped);
      parts[i].first.narrow(axis, before, length);
    }
  }
  std::vector<kernels::Copy> copies;
  for (const auto& [target, source] : parts) copies.push_back(target.copy_from(source));
  kernels::copy_interleaved(element_bytes(call.out[0].type), std::move(copies));
  return true;
}

// Where each element of a padded axis comes from.
Integers origins(std::string_view mode, Index length, Index before, Index after) {
  const bool repeats_edge = mode == "symmetric", is_edge = mode == "edge" || length == 1;
  const Index period = repeats_edge ? 2 * length : 2 * length - 2;
  Integers indices;
  for (Index at = -before; at < length + after; ++at) {
    if (is_edge || (at >= 0 && at < length)) {
      indices.push_back(std::clamp<Index>(at, 0, length - 1));
    } else {
      const Index phase = (at % period + period) % period;
      indices.push_back(phase < length ? phase : period - phase - repeats_edge);
    }
  }
  return indices;
}

// Pads one axis at a time, or with `is_backward` undoes that by sums.
void pad_with_own_values(const Call& call, const Integers& widths, bool is_backward) {
  const Tensor& plain = is_backward ? call.out[0] : call.in[0];
  const Output& result = call.out[0];
  Integers axes;
  for (int axis = plain.ndim; axis-- > 0;) {
    if (widths[2 * axis] != 0 || widths[2 * axis + 1] != 0) axes.push_back(axis);
  }
  if (is_backward) std::reverse(axes.begin(), axes.end());
  if (axes.empty()) return copy_to(result, call.in[0]);

  Tensor current = call.in[0];
  Integers lengths = current.lengths();
  const Shape shape{lengths.data(), plain.ndim};
  Buffer buffers[2];
  int step = 0;
  for (const Index axis : axes) {
    Selection selection = along_axis(
        shape, axis,
        origins(mode_of(call.keywords), plain.shape[axis], widths[2 * axis], widths[2 * axis + 1]));
    selection.length = plain.shape[axis];
    lengths[axis] = result.shape[axis];
    Output next = result;
    next.size = shape.extent(0, shape.ndim);
    if (axis != axes.back()) next.data = buffers[step++ % 2].reserve(next.bytes());
    is_backward ? accumulate(selection, current, next) : gather(selection, current, next);
    current = next;
  }
}

bool is_ours(const Call& call) {
  const std::string_view mode = mode_of(call.keywords);
  return has_scalars(call) && mode != "maximum" && mode != "minimum";
}

void forward(Call& call) {
  const Integers widths = widths_of(call.keywords, call.in[0].ndim);
  if (mode_of(call.keywords) == "constant") return pad_with_constant(call, widths);
  if (!pad_with_parts(call, widths)) pad_with_own_values(call, widths, false);
}

void backward(Call& call) {
  const Integers widths = widths_of(call.keywords, call.in[0].ndim);
  if (mode_of(call.keywords) != "constant") return pad_with_own_values(call, widths, true);
  if (*std::min_element(widths.begin(), widths.end()) < 0) fill_with_zeros(call.out[0]);
  View padded = call.in[0], plain = call.out[0];
  for (int axis = 0; axis < padded.ndim(); ++axis) {
    narrow_to_shared(padded, plain, axis, widths[2 * axis]);
  }
  plain.assign(padded);
}

void check_widths(const Keywords& keywords, const Shape& data) {
  const Integers widths = widths_of(keywords, data.ndim);
  if (data.ndim == 0) return;
  require(int(widths.size()) == 2 * data.ndim, "pad_width needs two widths for each of ", data.ndim,
          " axes");
  for (int axis = 0; axis < data.ndim; ++axis) {
    const Index length = data.shape[axis], added = widths[2 * axis] + widths[2 * axis + 1];
    if (length < 0) continue;
    require(length + added >= 0, "pad_width removes more than the shape ", data, " has");
    require(length > 0 || added == 0 || mode_of(keywords) == "constant",
            "only mode 'constant' can pad an empty axis");
  }
}

bool infer_numpy_shapes(ShapeInference& shapes) {
  const Shape data = shapes.in(0);
  if (!data.is_known()) return false;
  require(data.ndim > 0, "the array needs at least one axis");
  check_widths(shapes.keywords, data);
  const Integers widths = widths_of(shapes.keywords, data.ndim);
  Integers lengths = data.lengths();
  for (size_t i = 0; i < widths.size(); ++i) {
    require(widths[i] >= 0, "pad_width must not be negative");
    lengths[i / 2] += widths[i];
  }
  shapes.set_out(0, lengths);
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("Pad").replace(moving(forward)).when(is_ours).shapes(checking(check_widths)),
      Operator("_backward_Pad").replace(moving(backward)).when(is_ours),
      Operator("_npi_pad").replace(moving(forward)).when(is_ours).shapes(infer_numpy_shapes),
      Operator("_backward_npi_pad").replace(moving(backward)).when(is_ours),
  };
});

}  // namespace
}  // namespace extension
