// The layers in which no channel meets another.
#include <algorithm>

#include "inference/finishing.h"
#include "inference/layers.h"

namespace kernels::inference {
namespace {

using namespace kernels::ISA;

// The taps of one axis that fall inside the input, for one result.
struct Reach {
  Reach(const Grid& in, const Window& window, int axis, Index result)
      : step(window.dilation[axis]), start(result * window.stride[axis] - window.pad[axis]) {
    end = window.kernel[axis];
    while (first < end && start + first * step < 0) ++first;
    while (end > first && start + (end - 1) * step >= in.size[axis]) --end;
  }
  Index place(Index tap) const { return start + tap * step; }

  Index step, start, first = 0, end;
};

// One line of results, and the lines of the input that it reads.
struct Line {
  Line(const Grid& given, const Grid& out, const Window& window, Index line)
      : in(given),
        member(line / (out.size[0] * out.size[1])),
        deep(in, window, 0, line / out.size[1] % out.size[0]),
        down(in, window, 1, line % out.size[1]) {}

  // Calls visit(tap, input's row) over a window.
  template <class Visit>
  INLINE void each(const Window& window, const Reach& across, const Visit& visit) const {
    for (Index z = deep.first; z < deep.end; ++z) {
      for (Index y = down.first; y < down.end; ++y) {
        const Index row = first_row(z, y), tap = (z * window.kernel[1] + y) * window.kernel[2];
        for (Index x = across.first; x < across.end; ++x) visit(tap + x, row + across.place(x));
      }
    }
  }
  Index first_row(Index z, Index y) const {
    return ((member * in.size[0] + deep.place(z)) * in.size[1] + down.place(y)) * in.size[2];
  }

  const Grid& in;
  Index member;
  Reach deep, down;
};

// The usual images shrink to widths that are multiples of this.
constexpr Index kSliding = 7;

// A line whose windows overlap, so that one load serves several results.
template <Index kKernel, Index kStride>
void slide(const Convolution& layer, const Line& line, Rows in, const float* packed,
           const Finish& given, Index first_row) {
  constexpr Index kColumns = (kSliding - 1) * kStride + kKernel;
  const Finish finish = given;
  const Index width = layer.in.size[2], results = layer.out.size[2], channels = layer.outputs;
  const Index taps = layer.window.taps(), apart = line.down.step * width * in.stride;
  const Index top = line.first_row(0, line.down.first) - layer.window.pad[2];
  const auto compute = [&](Index x, Index channel, Index count) INLINE_LAMBDA {
    const Index left = x * kStride - layer.window.pad[2];
    const float* values = in.at(top + x * kStride, channel);
    Floats sums[kSliding] = {0, 0, 0, 0, 0, 0, 0};
    for (Index y = line.down.first; y < line.down.end; ++y, values += apart) {
      Floats weights[kKernel];
      UNROLL for (Index tap = 0; tap < kKernel; ++tap) {
        weights[tap] =
            Floats::load_unaligned(packed + channel * taps + (y * kKernel + tap) * kLanes);
      }
      _Pragma("GCC unroll 32") for (Index column = 0; column < kColumns; ++column) {
        if (column < kKernel / 2 && left + column < 0) continue;
        if (column >= kColumns - kKernel / 2 && left + column >= width) continue;
        const Floats value = load_some(values + column * in.stride, count);
        UNROLL for (Index i = 0; i < kSliding; ++i) {
          const Index tap = column - i * kStride;
          if (tap >= 0 && tap < kKernel) sums[i] = xsimd::fma(value, weights[tap], sums[i]);
        }
      }
    }
    Finisher(finish, channel, count)(first_row + x, sums);
  };
  for (Index next = 0; next < results; next += kSliding) {
    // The last results overlap the ones before.
    const Index x = least(next, results - kSliding);
    Index channel = 0;
    for (; channel + kLanes <= channels; channel += kLanes) compute(x, channel, kLanes);
    if (channel < channels) compute(x, channel, channels - channel);
  }
}

// Any other line, several results at a time where their windows are whole.
void sum_windows(const Convolution& layer, const Line& line, Rows in, const float* packed,
                 const Finish& finish, Index first_row) {
  constexpr Index kTogether = 4;
  const Window& window = layer.window;
  for (Index x = 0; x < layer.out.size[2];) {
    const Reach across(layer.in, window, 2, x), last(layer.in, window, 2, x + kTogether - 1);
    const bool are_whole =
        x + kTogether <= layer.out.size[2] && across.first == 0 && last.end == window.kernel[2];
    const Index apart = are_whole ? window.stride[2] * in.stride : 0;
    for (Index channel = 0; channel < layer.outputs; channel += kLanes) {
      const Index count = layer.outputs - channel;
      Floats sums[kTogether] = {0, 0, 0, 0};
      line.each(window, across, [&](Index tap, Index row) INLINE_LAMBDA {
        const auto weight = Floats::load_unaligned(packed + channel * window.taps() + tap * kLanes);
        UNROLL for (Index i = 0; i < kTogether; ++i) {
          sums[i] = xsimd::fma(load_some(in.at(row, channel) + i * apart, count), weight, sums[i]);
        }
      });
      const Finisher finisher(finish, channel, count);
      UNROLL for (Index i = 0; i < kTogether; ++i) {
        if (i == 0 || are_whole) finisher(first_row + x + i, sums[i]);
      }
    }
    x += are_whole ? kTogether : 1;
  }
}

}  // namespace

template <Isa isa>
Index Depthwise<isa>::packed_size(const Convolution& layer) {
  return pieces(layer.outputs, kLanes) * kLanes * layer.window.taps();
}

// By vector of channels, and then by tap.
template <Isa isa>
void Depthwise<isa>::pack(const Convolution& layer, const float* weights, float* packed) {
  const Index taps = layer.window.taps();
  std::fill_n(packed, packed_size(layer), 0.f);
  for (Index channel = 0; channel < layer.outputs; ++channel) {
    float* first = packed + channel / kLanes * kLanes * taps + channel % kLanes;
    for (Index tap = 0; tap < taps; ++tap) first[tap * kLanes] = *weights++;
  }
}

template <Isa isa>
void Depthwise<isa>::run(const Convolution& layer, Rows in, const float* packed,
                         const Finish& finish) {
  const Window& window = layer.window;
  const Index width = layer.out.size[2], kernel = window.kernel[2], stride = window.stride[2];
  const bool slides = (kernel == 3 || kernel == 5) && stride <= 2 && window.dilation[2] == 1 &&
                      window.pad[2] <= kernel / 2 && width >= kSliding && window.kernel[0] == 1 &&
                      window.pad[0] == 0;
  constexpr decltype(&sum_windows) kSlides[2][2] = {{slide<3, 1>, slide<3, 2>},
                                                    {slide<5, 1>, slide<5, 2>}};
  const auto compute = slides ? kSlides[kernel == 5][stride == 2] : sum_windows;
  const Index cost = width * layer.outputs * (1 + window.taps() / 8);
  parallel_for(layer.out.pixels() / width, cost, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      compute(layer, {layer.in, layer.out, window, line}, in, packed, finish, line * width);
      apply_curve(finish, line * width, width, 0, layer.outputs);
    }
  });
}

template <Isa isa>
void Channelwise<isa>::run(Index rows, Index channels, Rows in, const Finish& finish) {
  constexpr Index kTogether = 4;
  parallel_for(rows, channels, kTogether, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += kTogether) {
      const Index last = least(end, first + kTogether);
      for (Index channel = 0; channel < channels; channel += kLanes) {
        const Finisher finisher(finish, channel, channels - channel);
        for (Index row = first; row < last; ++row) {
          finisher(row, load_some(in.at(row, channel), channels - channel));
        }
      }
      apply_curve(finish, first, last - first, 0, channels);
    }
  });
}

template <Isa isa>
void Channelwise<isa>::pool(const Pooling& layer, Rows in, Rows out) {
  constexpr Index kVectors = 4, kBand = kVectors * kLanes;
  const Window& window = layer.window;
  const Index width = layer.out.size[2], bands = pieces(layer.channels, kBand);
  const auto counted = [&](const Reach& reach, int axis) {
    const Index room = layer.in.size[axis] + window.pad[axis] - reach.start;
    return layer.counts_padding ? least(window.kernel[axis], room) : reach.end - reach.first;
  };
  const auto pool_band = [&](Index number, Index channel, auto is_maximum) INLINE_LAMBDA {
    const Line line(layer.in, layer.out, window, number);
    const Index count = layer.channels - channel;
    for (Index x = 0; x < width; ++x) {
      const Reach across(layer.in, window, 2, x);
      const Floats start(is_maximum ? std::numeric_limits<float>::lowest() : 0);
      Floats totals[kVectors] = {start, start, start, start};
      line.each(window, across, [&](Index, Index row) INLINE_LAMBDA {
        UNROLL for (Index j = 0; j < kVectors; ++j) {
          if (j * kLanes >= count) break;
          const Floats next = load_some(in.at(row, channel + j * kLanes), count - j * kLanes);
          totals[j] = is_maximum
                          ? xsimd::select((next > totals[j]) | (next != next), next, totals[j])
                          : totals[j] + next;
        }
      });
      const Floats terms(counted(line.deep, 0) * counted(line.down, 1) * counted(across, 2));
      UNROLL for (Index j = 0; j < kVectors; ++j) {
        if (j * kLanes >= count) break;
        store_some(out.at(number * width + x, channel + j * kLanes), count - j * kLanes,
                   is_maximum ? totals[j] : quotient(totals[j], terms));
      }
    }
  };
  const Index cost = width * window.taps() * least(kBand, layer.channels);
  parallel_for(layer.out.pixels() / width * bands, cost, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      layer.is_maximum ? pool_band(item / bands, item % bands * kBand, std::true_type())
                       : pool_band(item / bands, item % bands * kBand, std::false_type());
    }
  });
}

template struct Depthwise<kIsa>;
template struct Channelwise<kIsa>;

}  // namespace kernels::inference
