// inverse, solve, det and slogdet: the operators that rest on LU factors.
#include <limits>

#include "ops/linalg/members.h"
#include "ops/linalg/steps.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

template <class T>
bool inverse_forward(Call& call) {
  const Index n = call.in[0].columns();
  return run_fallible(
      call, {call.in[0].batch(), {n * n}, {n * n}}, "is singular", [&](Chunk& chunk) {
        return batched_linalg::inverse(chunk.count, n, chunk.in<T>(0), chunk.out<T>(0));
      });
}

// dA = -X' dX X', where X is the result.
template <class T>
bool inverse_backward(Call& call) {
  const Index n = call.in[1].columns();
  return run_chunked(call, {call.in[1].batch(), {n * n, n * n}, {n * n}}, [&](Chunk& chunk) {
    const Factor<T> transposed_result{chunk.in<T>(1), n, n, true};
    T* partial = chunk.scratch<T>(n * n);
    multiply<T>(chunk.count, 1, {chunk.in<T>(0), n, n}, transposed_result, 0, partial);
    multiply<T>(chunk.count, -1, transposed_result, {partial, n, n}, 0, chunk.out<T>(0));
  });
}

// A B with one axis fewer than A is a stack of vectors.
Index right_hand_sides(const Tensor& a, const Tensor& b) {
  return b.ndim == a.ndim ? b.columns() : 1;
}

// solve takes integers and mixed types, and then works in float64.
[[nodiscard]] std::vector<Buffer> widen_inputs(Call& call) {
  std::vector<Buffer> copies;
  for (Tensor& input : call.in) {
    if (call.out[0].type != Type::kFloat64 || input.type == Type::kFloat64) continue;
    const Tensor original = input;
    input.type = Type::kFloat64;
    input.data = copies.emplace_back().reserve(input.bytes());
    convert_to(input, original);
  }
  return copies;
}

template <class T>
bool solve_forward(Call& call) {
  const auto copies = widen_inputs(call);
  const Index n = call.in[0].columns(), columns = right_hand_sides(call.in[0], call.in[1]);
  return run_fallible(call, {call.in[0].batch(), {n * n, n * columns}, {n * columns}},
                      "is singular", [&](Chunk& chunk) {
                        return batched_linalg::solve(chunk.count, n, columns, chunk.in<T>(0), false,
                                                     chunk.in<T>(1), chunk.out<T>(0));
                      });
}

// dB = inv(A') dX and dA = -dB X'.
template <class T>
bool solve_backward(Call& call) {
  const Index n = call.in[1].columns(), columns = right_hand_sides(call.in[1], call.in[2]);
  const Index a = n * n, b = n * columns;
  return run_fallible(
      call, {call.in[1].batch(), {b, a, b, b}, {a, b}}, "is singular", [&](Chunk& chunk) {
        const auto failure = batched_linalg::solve(chunk.count, n, columns, chunk.in<T>(1), true,
                                                   chunk.in<T>(0), chunk.out<T>(1));
        if (call.out[0].wanted()) {
          multiply<T>(chunk.count, -1, {chunk.out<T>(1), n, columns},
                      {chunk.in<T>(3), n, columns, true}, 0, chunk.out<T>(0));
        }
        return failure;
      });
}

template <class T>
bool det_forward(Call& call) {
  const Index n = call.in[0].columns();
  return run_whole(call, {call.in[0].batch(), {n * n}, {1, n * n, {n, true}}}, [&](Chunk& chunk) {
    batched_linalg::det(chunk.count, n, chunk.in<T>(0), chunk.out<T>(0), chunk.out<T>(1),
                        chunk.out<int>(2));
  });
}

template <class T>
bool slogdet_forward(Call& call) {
  const Index n = call.in[0].columns();
  return run_whole(call, {call.in[0].batch(), {n * n}, {1, 1, n * n, {n, true}}},
                   [&](Chunk& chunk) {
                     batched_linalg::slogdet(chunk.count, n, chunk.in<T>(0), chunk.out<T>(0),
                                             chunk.out<T>(1), chunk.out<T>(2), chunk.out<int>(3));
                   });
}

// dA = weight inv(A'), from the factors at inputs `lu` and `lu + 1`. As in the stock operators, a
// singular member's gradient is zero: `weight` returns nothing for one.
template <class T, class Weight>
void determinant_gradient(Chunk& chunk, Index n, int lu, Weight weight) {
  // If the forward operator was skipped after an error, its pivots are arbitrary memory.
  int* pivots = chunk.scratch<int>(n);
  std::transform(chunk.in<int>(lu + 1), chunk.in<int>(lu + 1) + chunk.count * n, pivots,
                 [n](int row) { return std::clamp<int>(row, 1, n); });
  T* out = chunk.out<T>(0);
  batched_linalg::inverse_from_lu(chunk.count, n, chunk.in<T>(lu), pivots, true, out);
  for (Index member = 0; member < chunk.count; ++member, out += n * n) {
    if (const std::optional<T> factor = weight(member)) {
      scale(n * n, *factor, out, out);
    } else {
      std::fill_n(out, n * n, T(0));
    }
  }
}

template <class T>
bool det_backward(Call& call) {
  const Index n = call.in[2].columns();
  return run_chunked(
      call, {call.in[2].batch(), {1, 1, n * n, {n, true}}, {n * n}}, [&](Chunk& chunk) {
        determinant_gradient<T>(chunk, n, 2, [&](Index member) {
          const T determinant = chunk.in<T>(1)[member];
          return determinant == 0 ? std::optional<T>() : chunk.in<T>(0)[member] * determinant;
        });
      });
}

template <class T>
bool slogdet_backward(Call& call) {
  const Index n = call.in[3].columns();
  return run_chunked(
      call, {call.in[3].batch(), {1, 1, 1, n * n, {n, true}}, {n * n}}, [&](Chunk& chunk) {
        determinant_gradient<T>(chunk, n, 3, [&](Index member) {
          const bool singular = chunk.in<T>(2)[member] == -std::numeric_limits<T>::infinity();
          return singular ? std::optional<T>() : chunk.in<T>(0)[member];
        });
      });
}

const Family family([]() -> Operators {
  return {
      linalg_only("_linalg_inverse", inverse_forward<float>, inverse_forward<double>),
      linalg("_backward_linalg_inverse", inverse_backward<float>, inverse_backward<double>),
      linalg_only("_npi_solve", solve_forward<float>, solve_forward<double>),
      linalg("_backward_npi_solve", solve_backward<float>, solve_backward<double>),
      // The stock gradients would misread our LU factors.
      linalg("_linalg_det", det_forward<float>, det_forward<double>),
      linalg_only("_backward_linalg_det", det_backward<float>, det_backward<double>),
      linalg("_linalg_slogdet", slogdet_forward<float>, slogdet_forward<double>),
      linalg_only("_backward_linalg_slogdet", slogdet_backward<float>, slogdet_backward<double>),
  };
});

}  // namespace
}  // namespace extension
