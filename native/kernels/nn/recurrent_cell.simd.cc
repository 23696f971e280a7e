#include "nn/recurrent_cell.h"

#include "simd/map.h"
#include "simd/maths.h"

namespace kernels {
using namespace ISA;
namespace {

// The same lanes of each of a step's runs.
template <class T>
struct Lanes {
  INLINE Vec<T> get(const T* values, Index run = 0) const {
    values += run * size + first;
    return count == kWidth<T> ? Vec<T>::load_unaligned(values) : load_first(values, count);
  }
  INLINE void set(T* values, Index run, Vec<T> vector) const {
    values += run * size + first;
    count == kWidth<T> ? vector.store_unaligned(values) : store_first<T>(values, count, vector);
  }

  Index size, first, count;
};

template <class T>
INLINE Vec<T> logistic(Vec<T> x) {
  if constexpr (kIsFloat<T>) {
    constexpr T kReach = kLargestExponent<T>;
    return inverse<T>(T(1) +
                      modest_exponential(pick(x > kReach, -kReach, pick(x < -kReach, kReach, -x))));
  } else {
    return inverse<T>(T(1) + xsimd::exp(-x));
  }
}

template <class T>
INLINE Vec<T> clipped(const Cell& cell, Vec<T> memory) {
  if (!cell.clips) return memory;
  const Vec<T> lowest = T(cell.lowest), highest = T(cell.highest);
  if (cell.clips_nan) memory = xsimd::select(xsimd::isnan(memory), lowest, memory);
  return xsimd::select(memory < lowest, lowest, xsimd::select(memory > highest, highest, memory));
}

// Replaces each gate's input term by function(the sum of both terms), from value `first` on.
template <class T, class Function>
INLINE void open_gates(const CellStep<T>& step, Index first, Index count, Function function) {
  const auto open =
      [=](Vec<T> input, Vec<T> input_bias, Vec<T> state, Vec<T> state_bias)
          INLINE_LAMBDA { return function((input + input_bias) + (state + state_bias)); };
  map_row_in_pairs(count, step.gates + first, open, step.gates + first, step.input_bias + first,
                   step.from_state + first, step.state_bias + first);
}

template <class T>
[[gnu::noinline]] void open_logistic(const CellStep<T>& step, Index first, Index count) {
  open_gates(step, first, count, [](Vec<T> x) INLINE_LAMBDA { return logistic<T>(x); });
}

template <class T>
[[gnu::noinline]] void open_tanh(const CellStep<T>& step, Index first, Index count) {
  open_gates(step, first, count, [](Vec<T> x) INLINE_LAMBDA { return hyperbolic_tangent<T>(x); });
}

}  // namespace

// One function at a time over a whole run, as short loops with no branch overlap best.
template <Isa isa, class T>
void RecurrentCell<isa, T>::forward(const Cell& cell, const CellStep<T>& step) {
  using V = Vec<T>;
  const Index size = cell.size;
  T *const first = step.gates, *const second = first + size;
  if (cell.kind == CellKind::kLstm) {
    T *const candidate = second + size, *const emit = candidate + size;
    open_logistic(step, 0, 2 * size);
    open_tanh(step, 2 * size, size);
    open_logistic(step, 3 * size, size);
    std::memcpy(step.kept, step.memory, size * sizeof(T));
    const auto remember = [cell](V input, V forget, V news, V earlier) INLINE_LAMBDA {
      return clipped<T>(cell, xsimd::fma(forget, earlier, input * news));
    };
    map_row(size, step.memory, remember, first, second, candidate, step.memory);
    const auto output = [](V gate, V memory)
                            INLINE_LAMBDA { return gate * hyperbolic_tangent<T>(memory); };
    map_row_in_pairs(size, step.output, output, emit, step.memory);
  } else if (cell.kind == CellKind::kGru) {
    T* const candidate = second + size;
    open_logistic(step, 0, 2 * size);
    map_row(
        size, step.kept, [](V state, V bias) INLINE_LAMBDA { return state + bias; },
        step.from_state + 2 * size, step.state_bias + 2 * size);
    const auto propose = [](V input, V bias, V reset, V recalled) INLINE_LAMBDA {
      return hyperbolic_tangent<T>((input + bias) + reset * recalled);
    };
    map_row_in_pairs(size, candidate, propose, candidate, step.input_bias + 2 * size, first,
                     step.kept);
    const auto mix = [](V update, V news, V state)
                         INLINE_LAMBDA { return (T(1) - update) * news + update * state; };
    map_row(size, step.output, mix, second, candidate, step.state);
  } else {
    const auto relu = [](V x) INLINE_LAMBDA { return xsimd::select(x <= T(0), V(T(0)), x); };
    cell.kind == CellKind::kTanh ? open_tanh(step, 0, size) : open_gates(step, 0, size, relu);
    std::memcpy(step.output, first, size * sizeof(T));
  }
}

template <Isa isa, class T>
void RecurrentCell<isa, T>::backward(const Cell& cell, const CellGradient<T>& step) {
  using V = Vec<T>;
  const V zero = T(0), one = T(1);
  for (Index first = 0; first < cell.size; first += kWidth<T>) {
    const Lanes<T> at{cell.size, first, least(kWidth<T>, cell.size - first)};
    const auto gate = [&](Index which) INLINE_LAMBDA { return at.get(step.gates, which); };
    const V gradient = at.get(step.output);
    V bypass = zero;
    if (cell.kind == CellKind::kLstm) {
      const V input = gate(0), forget = gate(1), candidate = gate(2), emit = gate(3);
      const V earlier = at.get(step.kept),
              unclipped = xsimd::fma(forget, earlier, input * candidate);
      const V memory = clipped<T>(cell, unclipped), squashed = hyperbolic_tangent<T>(memory);
      V inner = at.get(step.memory) + gradient * emit * (one - squashed * squashed);
      if (cell.clips) inner = xsimd::select(memory == unclipped, inner, zero);
      at.set(step.from_input, 0, inner * candidate * input * (one - input));
      at.set(step.from_input, 1, inner * earlier * forget * (one - forget));
      at.set(step.from_input, 2, inner * input * (one - candidate * candidate));
      at.set(step.from_input, 3, gradient * squashed * emit * (one - emit));
      at.set(step.memory, 0, inner * forget);
    } else if (cell.kind == CellKind::kGru) {
      const V reset = gate(0), update = gate(1), candidate = gate(2);
      const V of_candidate = gradient * (one - update) * (one - candidate * candidate);
      const V of_reset = of_candidate * at.get(step.kept) * reset * (one - reset);
      const V of_update = gradient * (at.get(step.state) - candidate) * update * (one - update);
      for (T* product : {step.from_input, step.from_state}) {
        at.set(product, 0, of_reset);
        at.set(product, 1, of_update);
      }
      at.set(step.from_input, 2, of_candidate);
      at.set(step.from_state, 2, of_candidate * reset);
      bypass = gradient * update;
    } else {
      const V y = gate(0);
      at.set(step.from_input, 0,
             cell.kind == CellKind::kTanh ? gradient * (one - y * y)
                                          : xsimd::select(y > zero, gradient, y));
    }
    at.set(step.output, 0, bypass);
  }
}

template struct RecurrentCell<kIsa, float>;
template struct RecurrentCell<kIsa, double>;

}  // namespace kernels
