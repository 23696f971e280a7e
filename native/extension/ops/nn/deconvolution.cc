// The transposed convolutions that oneDNN does not take, or gets wrong. The stock fallback is wrong
// if they are strided and dilated, and has no third axis.
#include <algorithm>
#include <numeric>

#include "linalg/batched_linalg.h"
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

struct Axis {
  Index small = 1, large = 1, kernel = 1, stride = 1, dilation = 1, padding = 0;

  // Where a tap of the kernel puts the value at `place`, or -1 if that is outside.
  Index target(Index place, Index tap) const {
    const Index at = place * stride + tap * dilation - padding;
    return at >= 0 && at < large ? at : -1;
  }
};

// One group of one image is a product with a matrix of patches, which has a row for each tap of
// each filter and a column for each place in the data.
struct Geometry {
  Geometry(const Keywords& keywords, const Tensor& data, const Tensor& weight, const Tensor& result)
      : groups(keywords.integer("num_group").value_or(1)),
        channels(data.shape[1] / groups),
        filters(weight.shape[1]),
        taps(weight.extent(2, weight.ndim)),
        places(data.extent(2, data.ndim)),
        plane(result.extent(2, result.ndim)),
        count(data.shape[0] * groups) {
    const int spatial = data.ndim - 2;
    const auto strides = per_axis(keywords, "stride", spatial, 1);
    const auto dilations = per_axis(keywords, "dilate", spatial, 1);
    const auto paddings = per_axis(keywords, "pad", spatial, 0);
    for (int i = 0; i < spatial; ++i) {
      Axis& axis = axes[3 - spatial + i];
      axis = {data.shape[2 + i], result.shape[2 + i], weight.shape[2 + i],
              strides[i],        dilations[i],        paddings[i]};
      if (!any_above(keywords, "target_shape", 0)) continue;
      const Index whole = axis.stride * (axis.small - 1) + axis.dilation * (axis.kernel - 1) + 1;
      axis.padding = (whole - axis.large + 1) / 2;
    }
  }

  // Calls visit(place in the patches, place in the result). Each filter stays on one thread.
  template <class Visit>
  void for_each_tap(Visit visit) const {
    const Axis &depth = axes[0], &height = axes[1], &width = axes[2];
    parallel_for(filters, 2 * taps * places, [&](Index begin, Index end) {
      for (Index row = begin * taps; row < end * taps; ++row) {
        const Index tap = row % taps, tap_x = tap % width.kernel, tap_zy = tap / width.kernel;
        for (Index line = 0; line < depth.small * height.small; ++line) {
          const Index z = depth.target(line / height.small, tap_zy / height.kernel);
          const Index y = height.target(line % height.small, tap_zy % height.kernel);
          if (z < 0 || y < 0) continue;
          const Index first = row / taps * plane + (z * height.large + y) * width.large;
          for (Index i = 0; i < width.small; ++i) {
            const Index x = width.target(i, tap_x);
            if (x >= 0) visit(row * places + line * width.small + i, first + x);
          }
        }
      }
    });
  }

  Index groups, channels, filters, taps, places, plane, count;
  Axis axes[3];
};

template <class T>
bool forward(Call& call) {
  const Geometry g(call.keywords, call.in[0], call.in[1], call.out[0]);
  const Index rows = g.filters * g.taps;
  Buffer buffer;
  T* patches = buffer.reserve<T>(rows * g.places);
  for (Index item = 0; item < g.count; ++item) {
    const Index group = item % g.groups;
    const T* weight = call.in[1].as<T>() + group * g.channels * rows;
    const T* data = call.in[0].as<T>() + item * g.channels * g.places;
    T* out = call.out[0].as<T>() + item * g.filters * g.plane;
    batched_linalg::gemm<T>(1, rows, g.places, g.channels, 1, {weight, rows, 0}, true,
                            {data, g.places, 0}, false, 0, {patches, g.places, 0});
    for (Index filter = 0; filter < g.filters; ++filter) {
      const T bias = call.in.size() > 2 ? call.in[2].as<T>()[group * g.filters + filter] : 0;
      std::fill_n(out + filter * g.plane, g.plane, bias);
    }
    g.for_each_tap([=](Index patch, Index place) { out[place] += patches[patch]; });
  }
  return true;
}

template <class T>
bool backward(Call& call) {
  write_zeros(call);
  const Geometry g(call.keywords, call.in[1], call.in[2], call.in[0]);
  const Index rows = g.filters * g.taps;
  Buffer buffer;
  T* patches = buffer.reserve<T>(rows * g.places);
  std::fill_n(patches, rows * g.places, T(0));
  for (Index item = 0; item < g.count; ++item) {
    const Index group = item % g.groups;
    const Index in_weight = group * g.channels * rows, in_data = item * g.channels * g.places;
    const T* gradient = call.in[0].as<T>() + item * g.filters * g.plane;
    g.for_each_tap([=](Index patch, Index place) { patches[patch] = gradient[place]; });
    if (T* out = wanted<T>(call.out[0])) {
      batched_linalg::gemm<T>(1, g.channels, g.places, rows, 1,
                              {call.in[2].as<T>() + in_weight, rows, 0}, false,
                              {patches, g.places, 0}, false, 0, {out + in_data, g.places, 0});
    }
    if (T* out = wanted<T>(call.out[1])) {
      batched_linalg::gemm<T>(1, g.channels, rows, g.places, 1,
                              {call.in[1].as<T>() + in_data, g.places, 0}, false,
                              {patches, g.places, 0}, true, 1, {out + in_weight, rows, 0});
    }
    if (call.out.size() < 3 || !call.out[2].wanted()) continue;
    for (Index filter = 0; filter < g.filters; ++filter, gradient += g.plane) {
      call.out[2].as<T>()[group * g.filters + filter] +=
          std::accumulate(gradient, gradient + g.plane, 0.0);
    }
  }
  return true;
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
          .trains_when(always)
          .costs(work<0>)
          .when(is_unusual)
          .replace(by_floating_type(forward<float>, forward<double>))
          .shapes(infer_shapes),
      Operator("_backward_Deconvolution")
          .trains_when(always)
          .costs(work<1>)
          .when(is_unusual_backward)
          .replace(by_floating_type(backward<float>, backward<double>)),
  };
});

}  // namespace
}  // namespace extension
