// The transposed convolutions that oneDNN does not take, or gets wrong. The stock fallback is wrong
// if they are strided and dilated, and has no third axis.
#include <algorithm>

#include "ops/nn/packed.h"
#include "ops/nn/patches.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

bool any_above(const Keywords& keywords, const char* name, Index bound) {
  const std::vector<Index> values = per_axis(keywords, name, 3, bound);
  return *std::max_element(values.begin(), values.end()) > bound;
}

// oneDNN's path ignores target_shape.
bool is_unusual(const Call& call) {
  const Keywords& keywords = call.keywords;
  require(!has_channels_last(keywords), "on a CPU, layout must have the channels first");
  if (!is_floating(call.in[0].type)) return false;
  return call.in[0].type != Type::kFloat32 || call.in[0].size == 0 ||
         any_above(keywords, "target_shape", 0) ||
         (any_above(keywords, "stride", 1) && any_above(keywords, "dilate", 1));
}

// As in the last layer of a generator, oneDNN has no quick code for so few filters.
bool is_thin(const Call& call) {
  return call.in[0].type == Type::kFloat32 && call.out[0].shape[1] < 8;
}

// oneDNN needs somewhere to put both gradients if either is wanted. It also fails to reorder the
// weights of one filter that takes many channels.
bool is_unusual_backward(const Call& call) {
  const Index groups = call.keywords.integer("num_group").value_or(1);
  const bool has_lone_filters =
      call.keywords.integer("num_filter") == groups && call.out[0].shape[1] > groups;
  return is_unusual(call) || has_lone_filters ||
         (call.out.size() > 2 && call.out[1].wanted() != call.out[2].wanted());
}

bool infer_shapes(ShapeInference& shapes) {
  require_windows(shapes.keywords);
  require_at_least(shapes.keywords, 1, {"num_filter", "num_group"});
  require_at_least(shapes.keywords, 0, {"adj", "target_shape"});
  require_filled(shapes.in(0), 1, "data");
  const Shape data = shapes.in(0);
  const int axes = data.is_known() && !has_channels_last(shapes.keywords) ? data.ndim - 2 : 0;
  for (int i = 0; i < axes && !any_above(shapes.keywords, "target_shape", 0); ++i) {
    const auto at = [&](const char* name, Index otherwise) {
      return per_axis(shapes.keywords, name, axes, otherwise)[i];
    };
    require((data.shape[2 + i] - 1) * at("stride", 1) + (at("kernel", 1) - 1) * at("dilate", 1) +
                    at("adj", 0) >=
                2 * at("pad", 0),
            "pad leaves nothing of the result");
  }
  return shapes.run_stock();
}

// Outside training, oneDNN's path puts the weight itself in the layout for one size of data, and
// then fails for another size, or for a view.
bool always(const Call&) { return true; }

template <int kData>
double work(const Call& call) {
  const Tensor& weight = call.in[kData + 1];
  return call.elements() +
         call.in[kData].size / kProductsPerElement * weight.extent(1, weight.ndim);
}

const Family family([]() -> Operators {
  return {
      Operator("Deconvolution")
          .tries_first({kPackedDeconvolution})
          .trains_when(always)
          .costs(work<0>)
          .when([](const Call& call) { return is_unusual(call) || is_thin(call); })
          .replace(
              by_floating_type(forward_by_patches<float, true>, forward_by_patches<double, true>))
          .shapes(infer_shapes),
      Operator("_backward_Deconvolution")
          .trains_when(always)
          .costs(work<1>)
          .when(is_unusual_backward)
          .replace(by_floating_type(backward_by_patches<float, true>,
                                    backward_by_patches<double, true>)),
  };
});

}  // namespace
}  // namespace extension
