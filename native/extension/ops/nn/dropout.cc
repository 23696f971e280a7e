#include "nn/dropout.h"

#include <algorithm>
#include <cmath>

#include "ops/nn/precision.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

bool has_axes(const Call& call) { return !call.keywords.optional_integers("axes").empty(); }

// The stock operator's division of the work, on which the masks for a seed depend.
kernels::MaskProblem mask_problem(const Call& call, float keep, bool draws_doubles) {
  constexpr Index kLeastShare = 64;
  const Index size = call.out[1].size;
  const Index generators =
      std::min<Index>((size + kLeastShare - 1) / kLeastShare, Services::kParallelGenerators);
  return {call.engine->parallel_generators(),
          size,
          (size + generators - 1) / generators,
          keep,
          has_axes(call) ? std::nextafter(keep, 0.f) : keep,
          draws_doubles};
}

// The mask has a length of 1 on the axes along which it is shared.
template <class T>
void apply_mask(const Shape& mask_shape, const T* mask, const Tensor& data, T* out) {
  const auto is_shared = [&](int axis) { return mask_shape.shape[axis] != data.shape[axis]; };
  const auto multiply =
      kernels::dispatch([](auto isa) { return kernels::Dropout<isa, T>::multiply; });
  if (mask_shape.has_shape_of(data)) return multiply(data.size, mask, data.as<T>(), out);
  const bool has_shared_rows = is_shared(data.ndim - 1);
  int leading = data.ndim - 1;
  while (leading > 0 && is_shared(leading - 1) == has_shared_rows) --leading;
  const Index length = data.extent(leading, data.ndim);
  parallel_for(data.size / length, length, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      Index at = 0, stride = has_shared_rows ? 1 : length, rest = row;
      for (int axis = leading - 1; axis >= 0; rest /= data.shape[axis--]) {
        if (!is_shared(axis)) at += rest % data.shape[axis] * stride;
        stride *= mask_shape.shape[axis];
      }
      const T* in = data.as<T>() + row * length;
      if (has_shared_rows) {
        std::transform(in, in + length, out + row * length, [m = mask[at]](T x) { return x * m; });
      } else {
        multiply(length, mask + at, in, out + row * length);
      }
    }
  });
}

template <class T>
bool drop(Call& call, const kernels::MaskProblem& problem) {
  const auto draw = kernels::dispatch([](auto isa) { return kernels::Dropout<isa, T>::draw; });
  if (problem.size == call.in[0].size) {
    draw(problem, wanted<T>(call.out[1]), call.in[0].as<T>(), call.out[0].as<T>());
  } else {
    Buffer scratch;
    T* mask = wanted_or<T>(call.out[1], scratch);
    draw(problem, mask, nullptr, nullptr);
    apply_mask(call.out[1], mask, call.in[0], call.out[0].as<T>());
  }
  return true;
}

bool pass_through(Call& call) {
  if (call.out[0].data != call.in[0].data) copy_to(call.out[0], call.in[0]);
  return true;
}

// The state says whether there is a mask. The stock one forgets that after one backward pass.
bool forward(Call& call) {
  const float keep = 1 - real_keyword(call, "p", 0.5f);
  const bool drops = keep < 1 && (call.is_training || call.keywords.text("mode") == "always");
  *call.state = drops;
  if (!call.out[0].wanted() || call.out[0].size == 0) return true;
  if (!drops) return pass_through(call);
  if (!call.engine->draws_as_we_do()) {
    if (keep > 0) call.engine->run_stock(call);
    return keep > 0 || write_zeros(call);
  }
  const Type type = call.in[0].type;
  const kernels::MaskProblem problem = mask_problem(call, keep, type != Type::kFloat32);
  if (type == Type::kFloat16) {
    return run_widened(call, [&](Call& wide) { return drop<float>(wide, problem); });
  }
  return type == Type::kFloat32 ? drop<float>(call, problem) : drop<double>(call, problem);
}

template <class T>
bool mask_gradient(Call& call) {
  apply_mask(call.in[1], call.in[1].as<T>(), call.in[0], call.out[0].as<T>());
  return true;
}

bool backward(Call& call) {
  static const Run masked = by_floating_type(mask_gradient<float>, mask_gradient<double>);
  const bool* dropped = std::any_cast<bool>(call.state);
  return dropped && *dropped ? masked(call) : pass_through(call);
}

// The stock inference writes out of bounds for a negative axis.
bool infer_shapes(ShapeInference& shapes) {
  const int ndim = shapes.in(0).ndim;
  if (ndim < 0) return false;
  std::vector<Index> axes = shapes.keywords.integers("axes").value_or(std::vector<Index>());
  if (axes.empty()) return shapes.run_stock();
  for (Index& axis : axes) axis = checked_axis(axis, ndim, "axes");
  return shapes.run_stock({{"axes", tuple_text(axes)}});
}

const Family family([]() -> Operators {
  return {
      Operator("Dropout").replace(forward).in_place().shapes(infer_shapes),
      Operator("_backward_Dropout")
          .replace(backward)
          .in_place()
          .gradient(linear_in_gradient("_backward_Dropout")),
  };
});

}  // namespace
}  // namespace extension
