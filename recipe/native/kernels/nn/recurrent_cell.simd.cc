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

}  // namespace

template <Isa isa, class T>
void RecurrentCell<isa, T>::forward(const Cell& cell, const CellStep<T>& step) {
  using V = Vec<T>;
  for (Index first = 0; first < cell.size; first += kWidth<T>) {
    const Lanes<T> at{cell.size, first, least(kWidth<T>, cell.size - first)};
    const auto input_term = [&](Index gate) INLINE_LAMBDA {
      return at.get(step.gates, gate) + at.get(step.input_bias, gate);
    };
    const auto state_term = [&](Index gate) INLINE_LAMBDA {
      return at.get(step.from_state, gate) + at.get(step.state_bias, gate);
    };
    const auto sum = [&](Index gate) INLINE_LAMBDA { return input_term(gate) + state_term(gate); };
    const auto keep = [&](Index gate, V value) INLINE_LAMBDA {
      at.set(step.gates, gate, value);
      return value;
    };

    V output;
    if (cell.kind == CellKind::kLstm) {
      const V input = keep(0, logistic<T>(sum(0))), forget = keep(1, logistic<T>(sum(1)));
      const V candidate = keep(2, hyperbolic_tangent<T>(sum(2))),
              emit = keep(3, logistic<T>(sum(3)));
      const V earlier = at.get(step.memory);
      const V memory = clipped<T>(cell, xsimd::fma(forget, earlier, input * candidate));
      at.set(step.kept, 0, earlier);
      at.set(step.memory, 0, memory);
      output = emit * hyperbolic_tangent<T>(memory);
    } else if (cell.kind == CellKind::kGru) {
      const V reset = keep(0, logistic<T>(sum(0))), update = keep(1, logistic<T>(sum(1)));
      const V recalled = state_term(2);
      const V candidate = keep(2, hyperbolic_tangent<T>(input_term(2) + reset * recalled));
      at.set(step.kept, 0, recalled);
      output = (T(1) - update) * candidate + update * at.get(step.state);
    } else {
      const V x = sum(0);
      output = keep(0, cell.kind == CellKind::kTanh ? hyperbolic_tangent<T>(x)
                                                    : xsimd::select(x <= T(0), V(T(0)), x));
    }
    at.set(step.output, 0, output);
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
