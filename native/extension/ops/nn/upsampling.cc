// UpSampling of one array to its nearest neighbours.
#include <algorithm>
#include <type_traits>

#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// Calls body(scale, row) for each row of the small array. The compiler makes vectors of the loops
// whose scale is a constant.
template <class Body>
void for_rows(const Tensor& small, const Tensor& large, Body body) {
  const Index scale = large.columns() / small.columns();
  const auto run = [&](auto known) {
    parallel_for(small.size / small.columns(), scale * large.columns(),
                 [&](Index begin, Index end) {
                   for (Index row = begin; row < end; ++row) body(known, row);
                 });
  };
  scale == 2   ? run(std::integral_constant<Index, 2>())
  : scale == 4 ? run(std::integral_constant<Index, 4>())
               : run(scale);
}

template <class T>
bool forward(Call& call) {
  const Index width = call.in[0].columns();
  for_rows(call.in[0], call.out[0], [&](auto scale, Index row) {
    const T* __restrict in = call.in[0].as<T>() + row * width;
    T* __restrict out = call.out[0].as<T>() + row * width * scale * scale;
    for (Index copy = 0; copy < scale; ++copy, out += width * scale) {
      for (Index i = 0; i < width; ++i) {
        for (Index k = 0; k < scale; ++k) out[i * scale + k] = in[i];
      }
    }
  });
  return true;
}

template <class T>
bool backward(Call& call) {
  const Index width = call.out[0].columns();
  for_rows(call.out[0], call.in[0], [&](auto scale, Index row) {
    const T* __restrict in = call.in[0].as<T>() + row * width * scale * scale;
    T* __restrict out = call.out[0].as<T>() + row * width;
    std::fill_n(out, width, T(0));
    for (Index copy = 0; copy < scale; ++copy, in += width * scale) {
      for (Index i = 0; i < width; ++i) {
        for (Index k = 0; k < scale; ++k) out[i] += in[i * scale + k];
      }
    }
  });
  return true;
}

bool is_nearest(const Keywords& keywords) { return keywords.text("sample_type") == "nearest"; }

bool has_one_array(const Call& call) {
  return is_nearest(call.keywords) && call.in.size() == 1 && call.out.size() == 1;
}

bool infer_shapes(ShapeInference& shapes) {
  const int arrays = is_nearest(shapes.keywords) ? shapes.inputs() : 1;
  for (int i = 0; i < arrays; ++i) {
    if (!has_axes(shapes, i, 4, "data")) return false;
    const Shape first = shapes.in(0), other = shapes.in(i);
    require_filled(other, 1, "data");
    if (!first.is_known() || !other.is_known()) continue;
    require(first.shape[0] == other.shape[0] &&
                first.rows() * other.columns() == first.columns() * other.rows(),
            "data of shapes ", first, " and ", other, " cannot be scaled to one size");
  }
  if (!is_nearest(shapes.keywords) && shapes.in(0).is_known()) {
    require(shapes.keywords.integer("num_filter") == shapes.in(0).shape[1],
            "num_filter must be the number of channels, ", shapes.in(0).shape[1]);
  }
  return shapes.run_stock();
}

bool backward_of_any(Call& call) {
  static const Run nearest = by_floating_type(backward<float>, backward<double>);
  return has_empty_input(call) ? write_zeros(call) : has_one_array(call) && nearest(call);
}

const Family family([]() -> Operators {
  return {
      Operator("UpSampling")
          .when(has_one_array)
          .replace(by_floating_type(forward<float>, forward<double>))
          .shapes(infer_shapes)
          .check(require_filled_inputs),
      Operator("_backward_UpSampling").replace(backward_of_any),
  };
});

}  // namespace
}  // namespace extension
