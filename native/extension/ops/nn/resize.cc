// BilinearResize2D, one axis at a time.
#include <algorithm>

#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// The two old places that a new one lies between, and their shares in it.
template <class T>
struct Between {
  int lower, upper;
  T of_lower, of_upper;
};

// In float32 for every type, as the engine's are.
template <class T>
std::vector<Between<T>> places(const Call& call, int old_length, int length) {
  const bool aligns = call.keywords.flag("align_corners", true);
  const float step = length == 1 ? 0 : float(old_length - aligns) / (length - aligns);
  std::vector<Between<T>> all(length);
  for (int i = 0; i < length; ++i) {
    const float place = aligns ? step * i : std::max<float>(0, step * (i + 0.5) - 0.5);
    const int lower = std::min(int(place), old_length - 1);
    const T share = place - lower;
    all[i] = {lower, std::min(lower + 1, old_length - 1), 1 - share, share};
  }
  return all;
}

// Calls body(plane, a row's room, another's) for each plane of the new size.
template <class T, class Body>
void for_planes(const Tensor& resized, const Body& body) {
  const Index width = resized.columns();
  parallel_for(resized.extent(0, 2), 2 * resized.rows() * width, [&](Index begin, Index end) {
    Buffer memory;
    T* room = memory.reserve<T>(2 * width);
    for (Index plane = begin; plane < end; ++plane) body(plane, room, room + width);
  });
}

template <class T>
bool forward(Call& call) {
  const Tensor &old = call.in[0], &resized = call.out[0];
  if (old.has_shape_of(resized)) return copy_to(resized, old), true;
  const Index width = resized.columns();
  const auto rows = places<T>(call, old.rows(), resized.rows()),
             columns = places<T>(call, old.columns(), width);
  for_planes<T>(resized, [&](Index plane, T* lower, T* upper) {
    const auto stretch = [&](Index row, T* __restrict to) {
      const T* from = old.as<T>() + (plane * old.rows() + row) * old.columns();
      for (const Between<T>& at : columns) {
        *to++ = at.of_lower * from[at.lower] + at.of_upper * from[at.upper];
      }
    };
    T* __restrict out = resized.as<T>() + plane * resized.rows() * width;
    int in_lower = -1, in_upper = -1;
    for (const Between<T> row : rows) {
      if (row.lower != in_lower) {
        row.lower == in_upper ? std::swap(lower, upper) : stretch(row.lower, lower);
        stretch(row.upper, upper);
        in_lower = row.lower, in_upper = row.upper;
      }
      for (Index i = 0; i < width; ++i) out[i] = row.of_lower * lower[i] + row.of_upper * upper[i];
      out += width;
    }
  });
  return true;
}

// The second output, if any, is the gradient of `like`.
template <class T>
bool backward(Call& call) {
  const Tensor& resized = call.in[0];
  const Output& old = call.out[0];
  write_zeros(call);
  if (!old.wanted() || resized.size == 0) return true;
  if (old.has_shape_of(resized)) return copy_to(old, resized), true;
  const Index width = resized.columns();
  const auto rows = places<T>(call, old.rows(), resized.rows()),
             columns = places<T>(call, old.columns(), width);
  for_planes<T>(resized, [&](Index plane, T* lower, T* upper) {
    // Adds a row's sums to the old row, and clears them.
    const auto shrink = [&](T* __restrict sums, Index row) {
      T* to = old.as<T>() + (plane * old.rows() + row) * old.columns();
      for (Index i = 0; i < width; ++i) to[columns[i].lower] += columns[i].of_lower * sums[i];
      for (Index i = 0; i < width; ++i) to[columns[i].upper] += columns[i].of_upper * sums[i];
      std::fill_n(sums, width, T(0));
    };
    const T* __restrict in = resized.as<T>() + plane * resized.rows() * width;
    std::fill_n(lower, 2 * width, T(0));
    Between<T> held = rows[0];
    for (const Between<T> row : rows) {
      if (row.lower != held.lower) {
        shrink(lower, held.lower);
        row.lower == held.upper ? std::swap(lower, upper) : shrink(upper, held.upper);
        held = row;
      }
      for (Index i = 0; i < width; ++i) lower[i] += row.of_lower * in[i];
      for (Index i = 0; i < width; ++i) upper[i] += row.of_upper * in[i];
      in += width;
    }
    shrink(lower, held.lower);
    shrink(upper, held.upper);
  });
  return true;
}

// The stock operator leaves the gradient of `like` unwritten.
bool backward_of_any(Call& call) {
  static const Run floating = by_floating_type(backward<float>, backward<double>);
  return floating(call) || run_on_zeros(call);
}

// The stock inference counts in 16 bits.
bool infer_resize(ShapeInference& shapes) {
  constexpr double kLongest = 32767;
  const Keywords& keywords = shapes.keywords;
  if (!has_images(shapes) || (shapes.inputs() > 1 && !has_images(shapes, 1, "like"))) return false;
  const bool is_scaled = keywords.real("scale_height").has_value();
  require(is_scaled == keywords.real("scale_width").has_value() || shapes.inputs() > 1,
          "scale_height and scale_width must be given together");
  const Shape model = shapes.in(shapes.inputs() - 1);
  if (!model.is_known()) return shapes.run_stock();
  const bool is_simple = keywords.text("mode").value_or("size") == "size";
  const auto require_length = [&](const char* name, const char* scale, double length) {
    if (is_scaled && shapes.inputs() == 1) {
      length *= float(*keywords.real(scale));
    } else if (is_simple) {
      length = keywords.integer(name).value_or(1);
    }
    require(length > 0 && length < kLongest, "the result's ", name, " must be between 1 and ",
            kLongest - 1, ", not ", length);
  };
  require_length("height", "scale_height", model.rows());
  require_length("width", "scale_width", model.columns());
  const bool is_complete = shapes.run_stock();
  require_filled(shapes.out(0), 2, "the result");
  return is_complete;
}

const Family family([]() -> Operators {
  return {
      Operator("_contrib_BilinearResize2D")
          .replace(by_floating_type(forward<float>, forward<double>))
          .shapes(infer_resize)
          .check(require_filled_inputs),
      Operator("_backward_contrib_BilinearResize2D").replace(backward_of_any),
  };
});

}  // namespace
}  // namespace extension
