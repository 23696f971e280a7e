// syevd and gelqf.
#include <cmath>
#include <type_traits>

#include "ops/linalg/members.h"
#include "ops/linalg/steps.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// MXNet's rule: the first of an eigenvector's largest entries is positive.
template <class T>
void fix_signs(Index vectors, Index n, T* rows) {
  for (T* row = rows; row != rows + vectors * n; row += n) {
    const T* largest =
        std::max_element(row, row + n, [](T a, T b) { return std::abs(a) < std::abs(b); });
    if (*largest < 0) scale<T>(n, -1, row, row);
  }
}

template <class T>
bool syevd_forward(Call& call) {
  const Index n = call.in[0].columns();
  return run_fallible(call, {call.in[0].batch(), {n * n}, {n * n, n}}, "could not be factorised",
                      [&](Chunk& chunk) {
                        const auto failure = batched_linalg::syevd(
                            chunk.count, n, chunk.in<T>(0), chunk.out<T>(0), chunk.out<T>(1));
                        fix_signs(chunk.count * n, n, chunk.out<T>(0));
                        return failure;
                      });
}

// Turns X = dU U' into the gradient in the basis of the eigenvectors.
template <class T>
void divide_by_gaps(Index n, const T* values, const T* value_gradients, T* x) {
  // The stock operator's floor, which keeps the gradient finite at repeated eigenvalues.
  constexpr T kSmallestGap = std::is_same_v<T, float> ? 1e-30 : 1e-100;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) {
      const T gap = std::max(values[i] - values[j], kSmallestGap);
      x[i * n + j] = x[j * n + i] = (x[i * n + j] - x[j * n + i]) / (2 * gap);
    }
    x[i * n + i] = value_gradients[i];
  }
}

template <class T>
bool syevd_backward(Call& call) {
  const Index n = call.in[2].columns();
  return run_chunked(call, {call.in[2].batch(), {n * n, n, n * n, n}, {n * n}}, [&](Chunk& chunk) {
    const Factor<T> u{chunk.in<T>(2), n, n};
    T* out = chunk.out<T>(0);
    T* partial = chunk.scratch<T>(n * n);
    multiply<T>(chunk.count, 1, {chunk.in<T>(0), n, n}, u.transposed(), 0, out);
    for (Index member = 0; member < chunk.count; ++member) {
      divide_by_gaps(n, chunk.in<T>(3) + member * n, chunk.in<T>(1) + member * n,
                     out + member * n * n);
    }
    multiply<T>(chunk.count, 1, u.transposed(), {out, n, n}, 0, partial);
    multiply<T>(chunk.count, 1, {partial, n, n}, u, 0, out);
  });
}

template <class T>
bool gelqf_forward(Call& call) {
  const Index m = call.in[0].rows(), n = call.in[0].columns();
  return run_whole(call, {call.in[0].batch(), {m * n}, {m * n, m * m}}, [&](Chunk& chunk) {
    batched_linalg::gelqf(chunk.count, m, n, chunk.in<T>(0), chunk.out<T>(0), chunk.out<T>(1));
  });
}

// dA = inv(L') (dQ + S Q), where S is the lower triangle of L' dL - dQ Q', mirrored.
template <class T>
bool gelqf_backward(Call& call) {
  const Index m = call.in[2].rows(), n = call.in[2].columns();
  return run_chunked(
      call, {call.in[2].batch(), {m * n, m * m, m * n, m * m}, {m * n}}, [&](Chunk& chunk) {
        constexpr batched_linalg::Triangular kTransposedLower{true, true, false};
        const Factor<T> q_gradient{chunk.in<T>(0), m, n}, q{chunk.in<T>(2), m, n};
        const T* l = chunk.in<T>(3);
        T* s = chunk.scratch<T>(m * m);
        T* out = chunk.out<T>(0);
        batched_linalg::trmm<T>(chunk.count, m, m, 1, l, kTransposedLower, chunk.in<T>(1), s);
        multiply<T>(chunk.count, -1, q_gradient, q.transposed(), 1, s);
        mirror_triangle(chunk.count, m, true, s);
        std::copy_n(q_gradient.data, chunk.count * m * n, out);
        multiply<T>(chunk.count, 1, {s, m, m}, q, 1, out);
        batched_linalg::trsm<T>(chunk.count, m, n, 1, l, kTransposedLower, out, out);
      });
}

const Family family([]() -> Operators {
  return {
      linalg("_linalg_syevd", syevd_forward<float>, syevd_forward<double>),
      linalg("_backward_linalg_syevd", syevd_backward<float>, syevd_backward<double>),
      linalg("_linalg_gelqf", gelqf_forward<float>, gelqf_forward<double>),
      linalg("_backward_linalg_gelqf", gelqf_backward<float>, gelqf_backward<double>),
  };
});

}  // namespace
}  // namespace extension
