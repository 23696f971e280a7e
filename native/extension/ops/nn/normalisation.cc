// LayerNorm, GroupNorm, InstanceNorm, L2Normalization and LRN.
#include "nn/normalisation.h"

#include <cmath>

#include "nn/response.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

using kernels::Lines;

enum class Kind { kLayer, kGroup, kInstance };

Lines lines_of(Kind kind, const Call& call, const Tensor& data) {
  const double epsilon = real_keyword(call, "eps", kind == Kind::kInstance ? 1e-3f : 1e-5f);
  if (kind == Kind::kLayer) {
    const int axis = checked_axis(call.keywords.integer("axis").value_or(-1), data.ndim);
    return {data.extent(0, axis), data.shape[axis], data.extent(axis + 1, data.ndim), epsilon};
  }
  const Index groups =
      kind == Kind::kGroup ? call.keywords.integer("num_groups").value_or(1) : data.shape[1];
  return {data.shape[0] * groups, data.extent(1, data.ndim) / groups, 1, epsilon, groups};
}

template <class T>
void to_deviations(const Lines& lines, const T* variances, T* deviations) {
  for (Index i = 0; i < lines.outer * lines.inner; ++i) {
    deviations[i] = std::sqrt(variances[i] + T(lines.epsilon));
  }
}

// The last output is InstanceNorm's variance, and the others' deviation.
template <Kind kind, class T>
bool standardise(Call& call) {
  if (has_empty_input(call)) return write_zeros(call);
  const Lines lines = lines_of(kind, call, call.in[0]);
  Buffer scratch[3];
  T* spread = wanted_or<T>(call.out[2], scratch[2]);
  kernels::dispatch([&](auto isa) {
    kernels::Normalisation<isa, T>::standardise(
        lines, call.in[0].as<T>(), call.in[1].as<T>(), call.in[2].as<T>(),
        wanted_or<T>(call.out[0], scratch[0]), wanted_or<T>(call.out[1], scratch[1]), spread);
  });
  if (kind != Kind::kInstance && call.out[2].wanted()) to_deviations(lines, spread, spread);
  return true;
}

template <Kind kind, class T>
bool standardise_backward(Call& call) {
  if (has_empty_input(call)) return write_zeros(call);
  constexpr int kData = kind == Kind::kInstance ? 3 : 1, kMean = kind == Kind::kInstance ? 1 : 3;
  const Lines lines = lines_of(kind, call, call.in[kData]);
  Buffer scratch[3];
  T* deviation = call.in[kMean + 1].as<T>();
  if (kind == Kind::kInstance) {
    const T* variance = std::exchange(deviation, scratch[0].reserve<T>(lines.outer));
    to_deviations(lines, variance, deviation);
  }
  kernels::dispatch([&](auto isa) {
    kernels::Normalisation<isa, T>::standardise_backward(
        lines, call.in[0].as<T>(), call.in[kData].as<T>(), call.in[kData + 1].as<T>(),
        call.in[kMean].as<T>(), deviation, wanted<T>(call.out[0]),
        wanted_or<T>(call.out[1], scratch[1]), wanted_or<T>(call.out[2], scratch[2]));
  });
  return true;
}

template <Kind kind>
Operator standardising(const char* name) {
  const Run run = by_floating_type(standardise<kind, float>, standardise<kind, double>);
  return Operator(name).replace(run).in_place();
}

template <Kind kind>
Operator standardising_backward(const char* name) {
  return Operator(name).replace(
      by_floating_type(standardise_backward<kind, float>, standardise_backward<kind, double>));
}

// The stock inferences overwrite the shapes of gamma and beta, whatever arrays were given.
bool infer_group_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"num_groups"});
  if (!has_axes(shapes, 0, 3, kAnyNumber, "data")) return false;
  const Index groups = shapes.keywords.integer("num_groups").value_or(1);
  require_size(shapes.in(1), groups, "gamma");
  require_size(shapes.in(2), groups, "beta");
  return shapes.run_stock();
}

bool infer_instance_shapes(ShapeInference& shapes) {
  if (!has_axes(shapes, 0, 3, kAnyNumber, "data")) return false;
  const Index channels = shapes.in(0).shape[1];
  require_size(shapes.in(1), channels, "gamma");
  require_size(shapes.in(2), channels, "beta");
  return shapes.run_stock();
}

bool infer_instance_types(TypeInference& types) {
  const Type type = types.in(0);
  if (type != Type::kFloat64 && type != Type::kFloat16) return types.run_stock();
  for (int i = 0; i < 3; ++i) {
    require(types.in(i) == type || types.in(i) == Type::kUnknown,
            "gamma and beta must have the type of data");
    types.set_in(i, type);
    types.set_out(i, type);
  }
  return true;
}

Lines unit_lines(const Call& call) {
  const Tensor& data = call.in[0];
  const auto mode = call.keywords.text("mode");
  const int begin = mode == "spatial" ? 2 : 1, end = mode == "channel" ? 2 : data.ndim;
  return {data.extent(0, begin), data.extent(begin, end), data.extent(end, data.ndim),
          real_keyword(call, "eps", 1e-10f)};
}

template <class T>
bool to_unit_length(Call& call) {
  Buffer scratch[2];
  kernels::dispatch([&](auto isa) {
    kernels::Normalisation<isa, T>::to_unit_length(unit_lines(call), call.in[0].as<T>(),
                                                   wanted_or<T>(call.out[0], scratch[0]),
                                                   wanted_or<T>(call.out[1], scratch[1]));
  });
  return true;
}

template <class T>
bool to_unit_length_backward(Call& call) {
  kernels::dispatch([&](auto isa) {
    kernels::Normalisation<isa, T>::to_unit_length_backward(unit_lines(call), call.in[0].as<T>(),
                                                            call.in[1].as<T>(), call.in[2].as<T>(),
                                                            call.out[0].as<T>());
  });
  return true;
}

bool infer_unit_shapes(ShapeInference& shapes) {
  return has_axes(shapes, 0, 1, kAnyNumber, "data") && shapes.run_stock();
}

kernels::ResponseProblem response_problem(const Call& call) {
  const Tensor& data = call.in[0];
  const Index size = *call.keywords.integer("nsize");
  return {data.shape[0],
          data.shape[1],
          data.extent(2, data.ndim),
          (size - 1) / 2,
          real_keyword(call, "knorm", 2),
          double(real_keyword(call, "alpha", 1e-4f)) / size,
          real_keyword(call, "beta", 0.75f)};
}

template <class T>
bool local_response(Call& call) {
  Buffer scratch;
  kernels::dispatch([&](auto isa) {
    kernels::LocalResponse<isa, T>::forward(response_problem(call), call.in[0].as<T>(),
                                            wanted_or<T>(call.out[0], scratch),
                                            wanted<T>(call.out[1]));
  });
  return true;
}

// oneDNN's mixes up the layouts of its arguments, and reads a workspace that nothing has written.
template <class T>
bool local_response_backward(Call& call) {
  kernels::dispatch([&](auto isa) {
    kernels::LocalResponse<isa, T>::backward(response_problem(call), call.in[0].as<T>(),
                                             call.in[1].as<T>(), call.out[0].as<T>());
  });
  return true;
}

bool is_unusual_response(const Call& call) {
  return call.in[0].type != Type::kFloat32 || call.in[0].ndim != 4 ||
         *call.keywords.integer("nsize") % 2 == 0;
}

bool infer_response_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"nsize"});
  return has_axes(shapes, 0, 2, kAnyNumber, "data") && shapes.run_stock();
}

const Family family([]() -> Operators {
  return {
      standardising<Kind::kLayer>("LayerNorm"),
      standardising<Kind::kGroup>("GroupNorm").shapes(infer_group_shapes),
      standardising<Kind::kInstance>("InstanceNorm")
          .shapes(infer_instance_shapes)
          .types(infer_instance_types),
      standardising_backward<Kind::kLayer>("_backward_LayerNorm"),
      standardising_backward<Kind::kGroup>("_backward_GroupNorm"),
      standardising_backward<Kind::kInstance>("_backward_InstanceNorm"),
      Operator("L2Normalization")
          .replace(by_floating_type(to_unit_length<float>, to_unit_length<double>))
          .in_place()
          .shapes(infer_unit_shapes),
      Operator("_backward_L2Normalization")
          .replace(
              by_floating_type(to_unit_length_backward<float>, to_unit_length_backward<double>))
          .in_place(),
      Operator("LRN")
          .when(is_unusual_response)
          .replace(by_floating_type(local_response<float>, local_response<double>))
          .shapes(infer_response_shapes),
      Operator("_backward_LRN")
          .replace(
              by_floating_type(local_response_backward<float>, local_response_backward<double>)),
  };
});

}  // namespace
}  // namespace extension
