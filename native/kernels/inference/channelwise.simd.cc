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

// A line of a 3x3 layer. Its weights and the columns that two windows share stay in registers.
template <Index kStride>
void slide(const Convolution& layer, const Line& line, Rows in, const float* packed,
           const Finish& finish, Index first_row) {
  const Index width = layer.in.size[2], results = layer.out.size[2], pad = layer.window.pad[2];
  alignas(64) static constexpr float kZeros[kWidest] = {};
  for (Index channel = 0; channel < layer.outputs; channel += kLanes) {
    const Index count = layer.outputs - channel;
    const Finisher finisher(finish, channel, count);
    Floats weights[9], held[3][3];
    UNROLL for (Index i = 0; i < 9; ++i) {
      weights[i] = Floats::load_unaligned(packed + channel * 9 + i * kLanes);
    }
    const float* lines[3];
    Index steps[3];
    UNROLL for (Index y = 0; y < 3; ++y) {
      const bool is_inside = y >= line.down.first && y < line.down.end;
      lines[y] = is_inside ? in.at(line.first_row(0, y), channel) : kZeros;
      steps[y] = is_inside ? in.stride : 0;
    }
    const auto fetch = [&](Index column, Index x) INLINE_LAMBDA {
      UNROLL for (Index y = 0; y < 3; ++y) {
        held[column][y] = x >= 0 && x < width ? load_some(lines[y] + x * steps[y], count) : 0;
      }
    };
    UNROLL for (Index column = kStride; column < 3; ++column) fetch(column, column - kStride - pad);
    for (Index x = 0; x < results; ++x) {
      Floats sums[3];
      UNROLL for (Index column = 0; column < 3; ++column) {
        if (column + kStride < 3) {
          UNROLL for (Index y = 0; y < 3; ++y) held[column][y] = held[(column + kStride) % 3][y];
        } else {
          fetch(column, x * kStride + column - pad);
        }
        sums[column] = held[column][0] * weights[column];
        UNROLL for (Index y = 1; y < 3; ++y) {
          sums[column] = xsimd::fma(held[column][y], weights[3 * y + column], sums[column]);
        }
      }
      finisher(first_row + x, sums[0] + sums[1] + sums[2]);
    }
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
  const bool slides = window.taps() == 9 && window.kernel[1] == 3 && window.kernel[2] == 3 &&
                      window.dilation[2] == 1 && window.stride[2] <= 2 && window.pad[0] == 0;
  const auto compute = !slides ? sum_windows : window.stride[2] == 1 ? slide<1> : slide<2>;
  const Index width = layer.out.size[2];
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
void Channelwise<isa>::overlay(const Convolution& layer, Rows products, const Finish& finish) {
  const Window& window = layer.window;
  // For each axis and result, the pairs of a tap and an input that reach it.
  std::vector<std::vector<std::pair<Index, Index>>> sources[3];
  for (int axis = 0; axis < 3; ++axis) {
    sources[axis].resize(layer.out.size[axis]);
    for (Index input = 0; input < layer.in.size[axis]; ++input) {
      const Reach reach(layer.out, window, axis, input);
      for (Index tap = reach.first; tap < reach.end; ++tap) {
        sources[axis][reach.place(tap)].push_back({tap, input});
      }
    }
  }
  const Index *in = layer.in.size, *out = layer.out.size;
  parallel_for(layer.out.pixels(), 4 * layer.outputs, [&](Index begin, Index end) {
    std::vector<const float*> terms;
    for (Index row = begin; row < end; ++row, terms.clear()) {
      const Index line = row / out[2], plane = line / out[1];
      for (const auto& [deep, z] : sources[0][plane % out[0]]) {
        for (const auto& [down, y] : sources[1][line % out[1]]) {
          for (const auto& [across, x] : sources[2][row % out[2]]) {
            const Index tap = (deep * window.kernel[1] + down) * window.kernel[2] + across;
            const Index pixel = ((plane / out[0] * in[0] + z) * in[1] + y) * in[2] + x;
            terms.push_back(products.at(pixel, tap * layer.outputs));
          }
        }
      }
      for (Index channel = 0; channel < layer.outputs; channel += kLanes) {
        Floats sum(0);
        for (const float* term : terms) sum += load_some(term + channel, layer.outputs - channel);
        Finisher(finish, channel, layer.outputs - channel)(row, sum);
      }
      apply_curve(finish, row, 1, 0, layer.outputs);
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
