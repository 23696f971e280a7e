// Quantized operators that the stock code crashes on, or scales wrongly.
#include <algorithm>
#include <cmath>

#include "call/operator.h"
#include "call/values.h"

namespace extension {
namespace {

float& only(const Tensor& scalar) { return *scalar.as<float>(); }

// For anything but an RNN's input, the stock operator is left without its state, and crashes.
bool infer_sequence_shape(ShapeInference& shapes) {
  require(shapes.in(0).ndim < 0 || shapes.in(0).ndim == 3, "data must have three axes");
  return shapes.run_stock();
}

bool infer_sequence_type(TypeInference& types) {
  require(types.in(0) == Type::kUnknown || types.in(0) == Type::kFloat32, "data must be float32");
  return types.run_stock();
}

// The stock operator takes no signed data. So it gets the negative values apart, without the bias.
void convolve_signed(const Call& given, bool has_bias) {
  const Tensor &data = given.in[0], &result = given.out[0];
  std::vector<std::uint8_t> sizes(data.size);
  std::vector<std::int32_t> negatives(result.size), no_bias(has_bias ? given.in[2].size : 0);
  Call call = given;
  call.in[0] = {data, sizes.data(), Type::kUint8, data.size};
  for (const int sign : {1, -1}) {
    for (Index i = 0; i < data.size; ++i) sizes[i] = std::max(0, sign * data.as<std::int8_t>()[i]);
    call.engine->run_stock(call);
    call.out[0].data = negatives.data();
    if (has_bias) call.in[2].data = no_bias.data();
  }
  for (Index i = 0; i < result.size; ++i) result.as<std::int32_t>()[i] -= negatives[i];
}

// The stock operator counts 127 steps in the range of its uint8 data, which has 255. And it adds
// the bias as it is, though one step of the bias is many steps of the result.
bool convolve(Call& call) {
  const bool is_signed = call.in[0].type == Type::kInt8;
  if (!is_signed && call.in[0].type != Type::kUint8) return false;
  const bool has_bias = call.in.size() == 9;
  const Tensor* const ranges = &call.in[has_bias ? 3 : 2];
  const auto reach = [&](int which) {
    return std::fmax(std::abs(only(ranges[2 * which])), std::abs(only(ranges[2 * which + 1])));
  };
  // A range below zero describes signed data, whatever its type.
  const double step = reach(0) / (is_signed || only(ranges[0]) < 0 ? 127 : 255) * reach(1) / 127;
  Call scaled = call;
  std::vector<std::int32_t> bias;
  if (has_bias) {
    for (double value : values_of(call.in[2])) {
      bias.push_back(std::fmin(std::fmax(std::round(value * reach(2) / 127 / step), -1e9), 1e9));
    }
    scaled.in[2] = {call.in[2], bias.data(), Type::kInt32, call.in[2].size};
  }
  is_signed ? convolve_signed(scaled, has_bias) : call.engine->run_stock(scaled);
  only(call.out[2]) = step * INT32_MAX;
  only(call.out[1]) = -only(call.out[2]);
  return true;
}

// The stock operator squeezes the uint8 addend into int8, after scaling it for the result.
bool add_mixed(Call& call) {
  const auto reach = [&](int which) {
    return std::fmax(std::abs(only(call.in[2 + 2 * which])),
                     std::abs(only(call.in[3 + 2 * which])));
  };
  const double high = reach(0) + reach(1);
  std::vector<double> sums(call.out[0].size);
  for (const int which : {0, 1}) {
    const double step = reach(which) / (call.in[which].type == Type::kInt8 ? 127 : 255);
    const std::vector<double> terms = values_of(call.in[which]);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += terms.at(i) * step;
  }
  for (double& sum : sums) sum = std::fmin(std::fmax(sum / high, -1), 1) * INT32_MAX;
  store(call.out[0], sums);
  only(call.out[1]) = -high;
  only(call.out[2]) = high;
  return true;
}

bool has_mixed_addends(const Call& call) {
  return call.in[0].type != call.in[1].type && call.out[0].type == Type::kInt32;
}

bool infer_convolution(ShapeInference& shapes) {
  for (Index step : shapes.keywords.integers("stride").value_or(std::vector<Index>())) {
    require(step > 0, "stride must be positive");
  }
  return shapes.run_stock();
}

// The stock inference empties the list of output shapes, and then writes to it.
bool infer_product(ShapeInference& shapes) {
  if (shapes.in(0).ndim < 0) return false;
  shapes.set_in(1, shapes.in(0).lengths());
  shapes.set_in(0, shapes.in(1).lengths());
  shapes.set_out(0, shapes.in(1).lengths());
  for (int i = 2; i < shapes.inputs(); ++i) shapes.set_in(i, {1});
  for (int i = 1; i < shapes.outputs(); ++i) shapes.set_out(i, {1});
  return true;
}

void check_embedding(const Call& call) { require(call.in[1].size > 0, "weight must not be empty"); }

void check_histogram(const Call& call) {
  const Index bins = call.keywords.integer("num_quantized_bins").value_or(255);
  require(call.in[0].size % 2 == 1, "hist must have an odd number of bins");
  require(bins % 2 == 1 && bins <= call.in[0].size,
          "num_quantized_bins must be odd, and no more than the bins of hist");
  require_within(call.in[0], 0, 3e38, "hist");
}

const Family family([]() -> Operators {
  return {
      Operator("_contrib_quantize_asym").shapes(infer_sequence_shape).types(infer_sequence_type),
      Operator("_contrib_quantized_conv").wrap(convolve).shapes(infer_convolution),
      Operator("_contrib_quantized_elemwise_add").when(has_mixed_addends).replace(add_mixed),
      Operator("_contrib_quantized_elemwise_mul").shapes(infer_product),
      Operator("_contrib_quantized_embedding").check(check_embedding),
      Operator("_contrib_calibrate_entropy").check(check_histogram),
  };
});

}  // namespace
}  // namespace extension
