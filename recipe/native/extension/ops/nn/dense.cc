// FullyConnected. Large float32 products stay with oneDNN, which is as fast as the BLAS on them.
#include <algorithm>

#include "linalg/batched_linalg.h"
#include "nn/column_sums.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"

namespace extension {
namespace {

struct Sizes {
  Sizes(const Tensor& result, const Tensor& weight)
      : units(weight.rows()), inputs(weight.columns()), batch(result.size / units) {}

  // Setting oneDNN up takes longer than such a product, or it has no good kernel for one.
  bool is_small() const { return double(batch) * units * inputs <= 1 << 23 || batch == 1; }

  Index units, inputs, batch;
};

template <class T>
void product(Index m, Index n, Index k, const Tensor& a, bool transpose_a, const Tensor& b,
             bool transpose_b, const Tensor& c, bool adds) {
  batched_linalg::gemm<T>(1, m, n, k, 1, {a.as<T>(), transpose_a ? m : k, 0}, transpose_a,
                          {b.as<T>(), transpose_b ? k : n, 0}, transpose_b, adds ? 1 : 0,
                          {c.as<T>(), n, 0});
}

template <class T>
bool forward(Call& call) {
  const Sizes sizes(call.out[0], call.in[1]);
  require_size(call.in[0], sizes.batch * sizes.inputs, "data");
  const bool has_bias = call.in.size() > 2;
  parallel_for(has_bias ? sizes.batch : 0, sizes.units, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::copy_n(call.in[2].as<T>(), sizes.units, call.out[0].as<T>() + row * sizes.units);
    }
  });
  product<T>(sizes.batch, sizes.units, sizes.inputs, call.in[0], false, call.in[1], true,
             call.out[0], has_bias);
  return true;
}

template <class T>
bool backward(Call& call) {
  const Tensor &gradient = call.in[0], &data = call.in[1], &weight = call.in[2];
  const Sizes sizes(gradient, weight);
  const auto adds = [&](int which) { return call.out[which].request == Request::kAdd; };
  if (call.out.size() > 2 && call.out[2].wanted()) {
    Buffer scratch;
    Tensor sums = call.out[2];
    if (adds(2)) sums.data = scratch.reserve(sums.bytes());
    kernels::dispatch([&](auto isa) {
      kernels::ColumnSums<isa, T>::sum(sizes.batch, sizes.units, gradient.as<T>(), sums.as<T>());
    });
    if (adds(2)) add_to(call.out[2], sums);
  }
  // The data's gradient comes last, as it may take the data's place.
  if (call.out[1].wanted()) {
    product<T>(sizes.units, sizes.inputs, sizes.batch, gradient, true, data, false, call.out[1],
               adds(1));
  }
  if (call.out[0].wanted()) {
    product<T>(sizes.batch, sizes.inputs, sizes.units, gradient, false, weight, false, call.out[0],
               adds(0));
  }
  return true;
}

bool suits(const Tensor& data, const Sizes& sizes) {
  return data.type == Type::kFloat32 ? sizes.is_small() || data.ndim > 4 : is_floating(data.type);
}

bool suits_forward(const Call& call) { return suits(call.in[0], Sizes(call.out[0], call.in[1])); }

// oneDNN computes the bias's gradient only along with the weight's.
bool suits_backward(const Call& call) {
  const auto is_written = [](const Output& output) { return output.request == Request::kWrite; };
  return suits(call.in[1], Sizes(call.in[0], call.in[2])) ||
         !std::all_of(call.out.begin() + 1, call.out.end(), is_written);
}

bool infer_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"num_hidden"});
  return has_axes(shapes, 0, 1, kAnyNumber, "data") && shapes.run_stock();
}

const Family family([]() -> Operators {
  return {
      Operator("FullyConnected")
          .when(suits_forward)
          .replace(by_floating_type(forward<float>, forward<double>))
          .shapes(infer_shapes),
      Operator("_backward_FullyConnected")
          .when(suits_backward)
          .replace(by_floating_type(backward<float>, backward<double>))
          .adds()
          .in_place(),
  };
});

}  // namespace
}  // namespace extension
