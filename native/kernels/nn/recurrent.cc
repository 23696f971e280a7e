#include "nn/recurrent.h"

#include <algorithm>

#include "linalg/batched_linalg.h"
#include "nn/column_sums.h"
#include "nn/reused_factor.h"
#include "runtime/parallel.h"

namespace kernels {
namespace {

// out = op(A) op(B) + beta out, for packed matrices with an m x n result.
template <class T>
void product(Index m, Index n, Index k, const T* a, bool transpose_a, const T* b, bool transpose_b,
             T beta, T* out) {
  batched_linalg::gemm<T>(1, m, n, k, 1, {a, transpose_a ? m : k, 0}, transpose_a,
                          {b, transpose_b ? k : n, 0}, transpose_b, beta, {out, n, 0});
}

// Sequences are independent, so each thread takes some through every step and waits for no other.
// But each reads all of the weights, and large ones take more sequences to repay that. With too
// few, the weights are shared out at every step instead.
template <class T, class Body>
void for_sequences(const RecurrentShape& shape, const Body& body) {
  constexpr Index kFewestSequences = 4, kBytesPerSequence = 128 << 10;
  const Index bytes = shape.cell.gates() * shape.cell.size * shape.state_size * sizeof(T);
  const Index threads = available_threads();
  const bool repays =
      bytes <= kBytesPerSequence * std::max(kFewestSequences, shape.batch / threads);
  const Index groups = std::clamp<Index>(shape.batch / kFewestSequences, 1, repays ? threads : 1);
  const Index cost = shape.steps * shape.batch / groups * shape.cell.size * shape.state_size / 8;
  parallel_for(groups, cost, [&](Index begin, Index end) {
    for (Index group = begin; group < end; ++group) {
      const Index first = shape.batch * group / groups;
      body(first, shape.batch * (group + 1) / groups - first);
    }
  });
}

bool is_padding(const RecurrentShape& shape, Index step, Index sequence) {
  return shape.lengths && step >= shape.lengths[sequence];
}

template <class T>
void sum_rows(Index rows, Index columns, const T* values, T* out) {
  dispatch([&](auto isa) { ColumnSums<isa, T>::sum(rows, columns, values, out); });
}

// For parallel_for: a cell costs about as much as this many additions for each of its values.
constexpr Index kCellCost = 24;

}  // namespace

template <class T>
void RecurrentPass<T>::forward(const RecurrentShape& shape,
                               const RecurrentWeights<const T>& weights, const T* input, T* state,
                               T* memory, T* output, bool backward_follows) {
  const Index size = shape.cell.size, width = shape.cell.gates() * size, carried = shape.state_size;
  const Index rows = shape.steps * shape.batch, history = backward_follows ? rows : shape.batch;
  gates_ = gates_buffer_.reserve<T>(rows * width);
  kept_ = history_buffer_.reserve<T>(history * (2 * size + carried));
  unprojected_ = kept_ + history * size;
  states_ = unprojected_ + history * size;
  product<T>(rows, width, shape.input_size, input, false, weights.input, true, 0, gates_);

  const ReusedFactor<T> recurrent(weights.state, carried, width, true, shape.steps);
  const Index stride = recurrent.row_length();

  const auto run_cell = dispatch([](auto isa) { return &RecurrentCell<isa, T>::forward; });
  for_sequences<T>(shape, [&](Index first, Index count) {
    Buffer scratch;
    T* from_state = scratch.reserve<T>(count * stride);
    for (Index turn = 0; turn < shape.steps; ++turn) {
      const Index step = shape.is_reversed ? shape.steps - 1 - turn : turn;
      const Index row = step * shape.batch + first, past = backward_follows ? row : first;
      if (backward_follows)
        std::copy_n(state + first * carried, count * carried, states_ + past * carried);
      recurrent.multiply(count, state + first * carried, from_state);
      parallel_for(count, size * kCellCost, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          T* result = unprojected_ + (past + i) * size;
          if (is_padding(shape, step, first + i)) {
            std::fill_n(result, size, T(0));
            continue;
          }
          run_cell(
              shape.cell,
              {gates_ + (row + i) * width, from_state + i * stride, weights.input_bias,
               weights.state_bias, state + (first + i) * carried,
               memory ? memory + (first + i) * size : nullptr, kept_ + (past + i) * size, result});
        }
      });
      const T* results = unprojected_ + past * size;
      if (weights.projection) {
        product<T>(count, carried, size, results, false, weights.projection, true, 0, from_state);
        results = from_state;
      }
      for (Index i = 0; i < count; ++i) {
        std::copy_n(results + i * carried, carried, output + (row + i) * shape.output_stride);
        if (is_padding(shape, step, first + i)) continue;
        std::copy_n(results + i * carried, carried, state + (first + i) * carried);
      }
    }
  });
  if (!backward_follows) *this = {};
}

template <class T>
void RecurrentPass<T>::backward(const RecurrentShape& shape,
                                const RecurrentWeights<const T>& weights, const T* input,
                                const T* output_gradient, T* state, T* memory, T* input_gradient,
                                const RecurrentWeights<T>* gradients) {
  const Index size = shape.cell.size, width = shape.cell.gates() * size, carried = shape.state_size;
  const Index rows = shape.steps * shape.batch;
  Buffer buffers[3];
  T* from_input = buffers[0].reserve<T>(rows * width);
  T* from_state =
      shape.cell.kind == CellKind::kGru ? buffers[1].reserve<T>(rows * width) : from_input;
  T* of_projected = weights.projection ? buffers[2].reserve<T>(rows * carried) : nullptr;

  const ReusedFactor<T> recurrent(weights.state, width, carried, false, shape.steps);
  const auto run_cell = dispatch([](auto isa) { return &RecurrentCell<isa, T>::backward; });
  for_sequences<T>(shape, [&](Index first, Index count) {
    Buffer scratch[2];
    T* of_cell = scratch[0].reserve<T>(count * size);
    T* through_gates = scratch[1].reserve<T>(count * recurrent.row_length());
    for (Index turn = 0; turn < shape.steps; ++turn) {
      const Index step = shape.is_reversed ? turn : shape.steps - 1 - turn;
      const Index row = step * shape.batch + first;
      T* of_output = weights.projection ? of_projected + row * carried : of_cell;
      for (Index i = 0; i < count; ++i) {
        const T *later = state + (first + i) * carried,
                *direct = output_gradient + (row + i) * shape.output_stride;
        T* total = of_output + i * carried;
#pragma omp simd
        for (Index j = 0; j < carried; ++j) total[j] = later[j] + direct[j];
        if (is_padding(shape, step, first + i)) std::fill_n(total, carried, T(0));
      }
      if (weights.projection) {
        product<T>(count, size, carried, of_output, false, weights.projection, false, 0, of_cell);
      }
      for (Index i = 0; i < count; ++i) {
        const Index at = row + i;
        if (is_padding(shape, step, first + i)) {
          for (T* gates : {from_input, from_state}) std::fill_n(gates + at * width, width, T(0));
          continue;
        }
        run_cell(shape.cell, {gates_ + at * width, kept_ + at * size, states_ + at * carried,
                              of_cell + i * size, memory ? memory + (first + i) * size : nullptr,
                              from_input + at * width, from_state + at * width});
        std::copy_n(of_cell + i * size, carried, state + (first + i) * carried);
      }
      recurrent.multiply(count, from_state + row * width, through_gates);
      for (Index i = 0; i < count; ++i) {
        T* total = state + (first + i) * carried;
        const T* terms = through_gates + i * recurrent.row_length();
#pragma omp simd
        for (Index j = 0; j < carried; ++j) total[j] += terms[j];
      }
    }
  });

  if (input_gradient) {
    product<T>(rows, shape.input_size, width, from_input, false, weights.input, false, 1,
               input_gradient);
  }
  if (!gradients) return;
  product<T>(width, shape.input_size, rows, from_input, true, input, false, 0, gradients->input);
  product<T>(width, carried, rows, from_state, true, states_, false, 0, gradients->state);
  if (weights.projection) {
    product<T>(carried, size, rows, of_projected, true, unprojected_, false, 0,
               gradients->projection);
  }
  sum_rows(rows, width, from_input, gradients->input_bias);
  if (from_state == from_input) {
    std::copy_n(gradients->input_bias, width, gradients->state_bias);
  } else {
    sum_rows(rows, width, from_state, gradients->state_bias);
  }
}

template class RecurrentPass<float>;
template class RecurrentPass<double>;

}  // namespace kernels
