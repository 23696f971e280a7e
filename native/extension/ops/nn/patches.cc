#include "ops/nn/patches.h"

#include <algorithm>
#include <numeric>

#include "linalg/batched_linalg.h"
#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

struct Axis {
  // Where a tap of the kernel meets the large array, for a place in the small one.
  Index target(Index place, Index tap) const { return place * stride + tap * dilation - padding; }
  // The first place at which that is at least `bound`.
  Index reaching(Index bound, Index tap) const {
    return std::clamp<Index>((bound - target(0, tap) + stride - 1) / stride, 0, small);
  }

  Index small = 1, large = 1, kernel = 1, stride = 1, dilation = 1, padding = 0;
};

// A convolution goes from the large array to the small one. An item is one group of one image. Its
// patches have a row for each tap of each large channel, and a column for each small place.
template <class T>
struct Patches {
  Patches(const Keywords& keywords, const Tensor& small, const Tensor& weight, const Tensor& large)
      : groups(keywords.integer("num_group").value_or(1)),
        channels(small.shape[1] / groups),
        taps(weight.extent(2, weight.ndim)),
        rows(weight.shape[1] * taps),
        places(small.extent(2, small.ndim)),
        plane(large.extent(2, large.ndim)),
        images(small.shape[0]),
        // Each part has a gradient of its own for the weights.
        parts(std::min<Index>(images, weight.size <= (1 << 15) ? 16 : 1)) {
    const int spatial = small.ndim - 2;
    const auto strides = per_axis(keywords, "stride", spatial, 1);
    const auto dilations = per_axis(keywords, "dilate", spatial, 1);
    const auto paddings = per_axis(keywords, "pad", spatial, 0);
    for (int i = 0; i < spatial; ++i) {
      Axis& axis = axes[3 - spatial + i];
      axis = {small.shape[2 + i], large.shape[2 + i], weight.shape[2 + i],
              strides[i],         dilations[i],       paddings[i]};
      if (are_all(0, keywords, "target_shape")) continue;
      const Index whole = axis.stride * (axis.small - 1) + axis.dilation * (axis.kernel - 1) + 1;
      axis.padding = (whole - axis.large + 1) / 2;
    }
  }

  // Calls visit(part, item, room for its patches).
  template <class Visit>
  void for_each_item(Visit visit) const {
    parallel_for(parts, rows * places, [&](Index begin, Index end) {
      Buffer buffer;
      T* patches = buffer.reserve<T>(rows * places);
      for (Index part = begin; part < end; ++part) {
        const Index last = (part + 1) * images / parts * groups;
        for (Index item = part * images / parts * groups; item < last; ++item) {
          visit(part, item, patches);
        }
      }
    });
  }

  // Calls visit(a value of the patches, its value in the large item). A channel keeps to a thread.
  template <class Visit>
  void for_each_tap(T* patches, const Tensor& large, Index item, Visit visit) const {
    const Axis depth = axes[0], height = axes[1], width = axes[2];
    parallel_for(rows / taps, 2 * taps * places, [&](Index begin, Index end) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Index line = tap / width.kernel, x = tap % width.kernel;
        const Index z = line / height.kernel, y = line % height.kernel;
        const Index left = width.reaching(0, x), count = width.reaching(width.large, x) - left;
        const Index top = height.reaching(0, y), bottom = height.reaching(height.large, y);
        const Index front = depth.reaching(0, z), back = depth.reaching(depth.large, z);
        for (Index channel = begin; channel < end; ++channel) {
          for (Index i = front; i < back; ++i) {
            T* __restrict from = patches + (channel * taps + tap) * places +
                                 (i * height.small + top) * width.small + left;
            T* __restrict to =
                large.as<T>() + (item * (rows / taps) + channel) * plane + width.target(left, x) +
                (depth.target(i, z) * height.large + height.target(top, y)) * width.large;
            for (Index j = top; j < bottom; ++j) {
              Index k = 0;
              // A length that the compiler knows, since lines are short.
              for (; width.stride == 1 && k + 4 <= count; k += 4) {
                for (int lane = 0; lane < 4; ++lane) visit(from[k + lane], to[k + lane]);
              }
              for (; k < count; ++k) visit(from[k], to[k * width.stride]);
              from += width.small, to += height.stride * width.large;
            }
          }
        }
      }
    });
  }

  void gather(const Tensor& large, Index item, T* patches) const {
    const auto overhangs = [](const Axis& axis) {
      return axis.target(0, 0) < 0 || axis.target(axis.small - 1, axis.kernel - 1) >= axis.large;
    };
    if (std::any_of(axes, axes + 3, overhangs)) std::fill_n(patches, rows * places, T(0));
    for_each_tap(patches, large, item, [](T& patch, T value) { patch = value; });
  }

  // These three add to their results. The first two take gathered patches.
  void shrink(const Tensor& weight, const T* patches, Index item, const Tensor& small) const {
    batched_linalg::gemm<T>(1, channels, places, rows, 1, {filters(weight, item), rows, 0}, false,
                            {patches, places, 0}, false, 1, {of(small, item), places, 0});
  }
  void weigh(const Tensor& small, const T* patches, Index item, const Tensor& weight) const {
    batched_linalg::gemm<T>(1, channels, rows, places, 1, {of(small, item), places, 0}, false,
                            {patches, places, 0}, true, 1, {filters(weight, item), rows, 0});
  }
  void spread(const Tensor& weight, const Tensor& small, Index item, T* patches,
              const Tensor& large) const {
    batched_linalg::gemm<T>(1, rows, places, channels, 1, {filters(weight, item), rows, 0}, true,
                            {of(small, item), places, 0}, false, 0, {patches, places, 0});
    for_each_tap(patches, large, item, [](T patch, T& value) { value += patch; });
  }

  T* filters(const Tensor& weight, Index item) const {
    return weight.as<T>() + item % groups * channels * rows;
  }
  T* of(const Tensor& small, Index item) const { return small.as<T>() + item * channels * places; }

  Index groups, channels, taps, rows, places, plane, images, parts;
  Axis axes[3];
};

template <class T>
void sum_channels(const Tensor& gradient, T* sums) {
  const Index channels = gradient.shape[1], length = gradient.extent(2, gradient.ndim);
  parallel_for(channels, gradient.size / channels, [&](Index begin, Index end) {
    for (Index channel = begin; channel < end; ++channel) {
      double sum = 0;
      for (Index line = channel; line * length < gradient.size; line += channels) {
        sum +=
            std::reduce(gradient.as<T>() + line * length, gradient.as<T>() + (line + 1) * length);
      }
      sums[channel] = sum;
    }
  });
}

}  // namespace

template <class T, bool kIsTransposed>
bool forward_by_patches(Call& call) {
  const Tensor &data = call.in[0], &weight = call.in[1], &result = call.out[0];
  const Patches<T> layer(call.keywords, kIsTransposed ? data : result, weight,
                         kIsTransposed ? result : data);
  const Index filters = result.shape[1], length = result.extent(2, result.ndim);
  layer.for_each_item([&](Index, Index item, T* patches) {
    const Index first = item * filters / layer.groups;
    for (Index line = first; line < first + filters / layer.groups; ++line) {
      const T bias = call.in.size() > 2 ? call.in[2].as<T>()[line % filters] : 0;
      std::fill_n(result.as<T>() + line * length, length, bias);
    }
    if (kIsTransposed) return layer.spread(weight, data, item, patches, result);
    layer.gather(data, item, patches);
    layer.shrink(weight, patches, item, result);
  });
  return true;
}

template <class T, bool kIsTransposed>
bool backward_by_patches(Call& call) {
  write_zeros(call);
  const Tensor &gradient = call.in[0], &data = call.in[1], &weight = call.in[2];
  const Tensor &small = kIsTransposed ? data : gradient, &large = kIsTransposed ? gradient : data;
  const Patches<T> layer(call.keywords, small, weight, large);
  const Output &for_data = call.out[0], &for_weight = call.out[1];
  std::vector<T> shares(for_weight.wanted() ? layer.parts * weight.size : 0);
  const auto share = [&](Index part) {
    return Tensor{weight, shares.data() + part * weight.size, weight.type, weight.size};
  };
  layer.for_each_item([&](Index part, Index item, T* patches) {
    if (kIsTransposed || for_weight.wanted()) layer.gather(large, item, patches);
    if (for_weight.wanted()) layer.weigh(small, patches, item, share(part));
    if (!for_data.wanted()) return;
    kIsTransposed ? layer.shrink(weight, patches, item, for_data)
                  : layer.spread(weight, gradient, item, patches, for_data);
  });
  for (Index part = 0; for_weight.wanted() && part < layer.parts; ++part) {
    add_to(for_weight, share(part));
  }
  if (call.out.size() > 2 && call.out[2].wanted()) sum_channels(gradient, call.out[2].as<T>());
  return true;
}

template bool forward_by_patches<float, false>(Call&);
template bool forward_by_patches<float, true>(Call&);
template bool forward_by_patches<double, true>(Call&);
template bool backward_by_patches<float, false>(Call&);
template bool backward_by_patches<float, true>(Call&);
template bool backward_by_patches<double, true>(Call&);

}  // namespace extension
