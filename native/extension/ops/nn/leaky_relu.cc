// Every kind of LeakyReLU.
#include <algorithm>

#include "nn/gelu.h"
#include "nn/rectifiers.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

using kernels::ChannelLayout;

constexpr double kSeluScale = 1.0507009873554804934, kSeluAlpha = 1.6732632423543772848;

std::string_view kind_of(const Keywords& keywords) {
  return keywords.text("act_type").value_or("leaky");
}

ChannelLayout with_one_slope(const Tensor& data) { return {1, 1, data.size, 1}; }

// gamma is matched with the first two axes of the data, from the last.
std::optional<ChannelLayout> prelu_layout(const Call& call, const Tensor& data,
                                          const Tensor& gamma) {
  if (gamma.size == 1) return with_one_slope(data);
  if (gamma.ndim > std::min(data.ndim, 2)) return std::nullopt;
  if (data.ndim > 1 && gamma.size == data.shape[1] && gamma.columns() == gamma.size) {
    const Index positions = data.extent(2, data.ndim);
    return kernels::by_channel(data.shape[0], gamma.size, positions, call.channel_block);
  }
  const bool follows_batch = gamma.shape[0] == data.shape[0] &&
                             (gamma.size == data.shape[0] || gamma.columns() == data.shape[1]);
  if (!follows_batch || call.channel_block > 1) return std::nullopt;
  return ChannelLayout{1, gamma.size, data.size / gamma.size, 1};
}

// The factors of a positive input and of expm1.
template <class T>
std::pair<T, T> exponential_factors(const Call& call) {
  if (kind_of(call.keywords) == "selu") return {kSeluScale, kSeluScale * kSeluAlpha};
  return {1, real_keyword(call, "slope", 0.25f)};
}

// rrelu keeps a slope for each value. The stock operator leaves them unwritten in predict mode, and
// in training reads a generator that it never asked for.
template <class T>
void randomised(Call& call) {
  const T low = real_keyword(call, "lower_bound", 0.125f);
  const T high = real_keyword(call, "upper_bound", 0.334f);
  Buffer scratch[2];
  const T* in = call.in[0].as<T>();
  T *out = wanted_or<T>(call.out[0], scratch[0]), *slopes = wanted_or<T>(call.out[1], scratch[1]);
  std::mt19937* generator = call.is_training ? call.engine->parallel_generators() : nullptr;
  for (Index i = 0; i < call.in[0].size; ++i) {
    const T place = generator ? std::generate_canonical<float, 24>(*generator) : 0.5f;
    slopes[i] = low + (high - low) * place;
    out[i] = in[i] > 0 ? in[i] : in[i] * slopes[i];
  }
}

// The inputs are the gradients of both outputs, the data, and both outputs.
template <class T>
void randomised_backward(Call& call) {
  const T *gradient = call.in[0].as<T>(), *in = call.in[2].as<T>(), *slopes = call.in[4].as<T>();
  T* out = call.out[0].as<T>();
  for (Index i = 0; i < call.out[0].size; ++i) out[i] = gradient[i] * (in[i] > 0 ? 1 : slopes[i]);
}

template <class T>
bool forward(Call& call) {
  const std::string_view kind = kind_of(call.keywords);
  // A seed must give each value the same slope in every layout.
  if (kind == "rrelu") return call.channel_block == 1 && (randomised<T>(call), true);
  const Tensor& data = call.in[0];
  const T* in = data.as<T>();
  T* out = call.out[0].as<T>();
  return kernels::dispatch([&](auto isa) {
    using Kernels = kernels::Rectifiers<isa, T>;
    if (kind == "gelu") {
      kernels::Gelu<isa, T>::forward(data.size, in, out);
    } else if (kind == "leaky") {
      const T slope = real_keyword(call, "slope", 0.25f);
      Kernels::sloped(with_one_slope(data), &slope, in, out);
    } else if (kind == "prelu") {
      const auto layout = prelu_layout(call, data, call.in[1]);
      if (!layout) return false;
      Kernels::sloped(*layout, call.in[1].as<T>(), in, out);
    } else {
      const auto [above, below] = exponential_factors<T>(call);
      Kernels::exponential(data.size, above, below, in, out);
    }
    return true;
  });
}

template <class T>
bool backward(Call& call) {
  if (has_empty_input(call)) return write_zeros(call);
  const std::string_view kind = kind_of(call.keywords);
  if (kind == "rrelu") return randomised_backward<T>(call), true;
  const Tensor& data = call.in[1];
  const T *gradient = call.in[0].as<T>(), *in = data.as<T>();
  T* out = wanted<T>(call.out[0]);
  return kernels::dispatch([&](auto isa) {
    using Kernels = kernels::Rectifiers<isa, T>;
    if (kind == "gelu") {
      kernels::Gelu<isa, T>::backward(data.size, gradient, in, out);
    } else if (kind == "leaky") {
      const T slope = real_keyword(call, "slope", 0.25f);
      Kernels::sloped_backward(with_one_slope(data), &slope, gradient, in, out, nullptr);
    } else if (kind == "prelu") {
      const auto layout = prelu_layout(call, data, call.in[2]);
      if (!layout) return false;
      Kernels::sloped_backward(*layout, call.in[2].as<T>(), gradient, in, out,
                               wanted<T>(call.out[1]));
    } else {
      const auto [above, below] = exponential_factors<T>(call);
      Kernels::exponential_backward(data.size, above, below, gradient, in, out);
    }
    return true;
  });
}

bool has_floats(const Call& call) { return is_floating(call.in[0].type); }

bool infer_shapes(ShapeInference& shapes) {
  if (shapes.inputs() == 2 && shapes.in(0).ndim >= 0) {
    const Shape data = shapes.in(0), gamma = shapes.in(1);
    require(data.ndim >= 2 || gamma.ndim >= 0, "gamma needs a shape, as data has no channels");
    if (data.is_known() && data.extent(0, data.ndim) > 0) require_filled(gamma, 0, "gamma");
  }
  return shapes.run_stock();
}

Operator on_any_layout(const char* name, Run run) {
  return Operator(name).when(has_floats).replace(run).in_place().layouts(Layouts::kByChannel);
}

const Family family([]() -> Operators {
  return {
      on_any_layout("LeakyReLU", by_floating_type(forward<float>, forward<double>))
          .shapes(infer_shapes)
          .draws_when([](const Keywords& keywords) { return kind_of(keywords) == "rrelu"; }),
      on_any_layout("_backward_LeakyReLU", by_floating_type(backward<float>, backward<double>)),
  };
});

}  // namespace
}  // namespace extension
