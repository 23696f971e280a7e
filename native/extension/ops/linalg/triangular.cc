// trsm, trmm, potrf, potri and sumlogdiag.
#include <cmath>

#include "ops/linalg/members.h"
#include "ops/linalg/steps.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

using batched_linalg::Triangular;

// The shapes of a triangular A of some order, applied to an m x n B.
struct TriangularShape {
  TriangularShape(const Tensor& b, const Keywords& given)
      : how{given.flag("lower", true), given.flag("transpose"), given.flag("rightside")},
        adjoint{how.lower, !how.transpose, how.rightside},
        alpha(given.real("alpha").value_or(1)),
        batch(b.batch()),
        m(b.rows()),
        n(b.columns()),
        order(how.rightside ? n : m) {}

  Triangular how, adjoint;
  double alpha;
  Index batch, m, n, order;
};

// The gradient of A in alpha op(A) X or alpha X op(A), given that of the product.
template <class T>
void triangle_gradient(Index count, const TriangularShape& shape, T alpha, const T* gradient,
                       const T* x, T* out) {
  Factor<T> left{gradient, shape.m, shape.n}, right{x, shape.m, shape.n};
  const bool rightside = shape.how.rightside;
  if (rightside != shape.how.transpose) std::swap(left, right);
  multiply<T>(count, alpha, left.transposed(rightside), right.transposed(!rightside), 0, out);
  keep_triangle(count, shape.order, shape.how.lower, out);
}

template <class T, auto apply>
bool triangular_forward(Call& call) {
  const TriangularShape shape(call.in[1], call.keywords);
  const Index a = shape.order * shape.order, b = shape.m * shape.n;
  return run_whole(call, {shape.batch, {a, b}, {b}}, [&](Chunk& chunk) {
    apply(chunk.count, shape.m, shape.n, shape.alpha, chunk.in<T>(0), shape.how, chunk.in<T>(1),
          chunk.out<T>(0));
  });
}

template <class T>
bool trsm_backward(Call& call) {
  const TriangularShape shape(call.in[2], call.keywords);
  const Index a = shape.order * shape.order, b = shape.m * shape.n;
  return run_chunked(call, {shape.batch, {b, a, b, b}, {a, b}}, [&](Chunk& chunk) {
    T* solved = chunk.out<T>(1);
    batched_linalg::trsm<T>(chunk.count, shape.m, shape.n, 1, chunk.in<T>(1), shape.adjoint,
                            chunk.in<T>(0), solved);
    if (call.out[0].wanted()) {
      triangle_gradient<T>(chunk.count, shape, -1, solved, chunk.in<T>(3), chunk.out<T>(0));
    }
    if (shape.alpha != 1) scale<T>(chunk.count * b, shape.alpha, solved, solved);
  });
}

template <class T>
bool trmm_backward(Call& call) {
  const TriangularShape shape(call.in[2], call.keywords);
  const Index a = shape.order * shape.order, b = shape.m * shape.n;
  const T alpha = shape.alpha;
  return run_chunked(call, {shape.batch, {b, a, b}, {a, b}}, [&](Chunk& chunk) {
    if (call.out[0].wanted()) {
      triangle_gradient(chunk.count, shape, alpha, chunk.in<T>(0), chunk.in<T>(2), chunk.out<T>(0));
    }
    if (call.out[1].wanted()) {
      batched_linalg::trmm(chunk.count, shape.m, shape.n, alpha, chunk.in<T>(1), shape.adjoint,
                           chunk.in<T>(0), chunk.out<T>(1));
    }
  });
}

template <class T>
bool potrf_forward(Call& call) {
  const Index n = call.in[0].columns();
  const bool lower = call.keywords.flag("lower", true);
  return run_fallible(
      call, {call.in[0].batch(), {n * n}, {n * n}}, "is not positive definite", [&](Chunk& chunk) {
        return batched_linalg::potrf(chunk.count, n, chunk.in<T>(0), lower, chunk.out<T>(0));
      });
}

// dA = inv(L') S inv(L) / 2, where S is the lower triangle of L' dL, mirrored.
template <class T>
bool potrf_backward(Call& call) {
  const Index n = call.in[1].columns();
  const bool lower = call.keywords.flag("lower", true);
  return run_chunked(call, {call.in[1].batch(), {n * n, n * n}, {n * n}}, [&](Chunk& chunk) {
    const T* factor = chunk.in<T>(1);
    T* out = chunk.out<T>(0);
    batched_linalg::trmm<T>(chunk.count, n, n, 1, factor, {lower, true, !lower}, chunk.in<T>(0),
                            out);
    mirror_triangle(chunk.count, n, lower, out);
    batched_linalg::trsm<T>(chunk.count, n, n, 1, factor, {lower, lower, false}, out, out);
    batched_linalg::trsm<T>(chunk.count, n, n, 0.5, factor, {lower, !lower, true}, out, out);
  });
}

template <class T>
bool potri_forward(Call& call) {
  const Index n = call.in[0].columns();
  const bool lower = call.keywords.flag("lower", true);
  return run_fallible(
      call, {call.in[0].batch(), {n * n}, {n * n}}, "is singular", [&](Chunk& chunk) {
        return batched_linalg::potri(chunk.count, n, chunk.in<T>(0), lower, chunk.out<T>(0));
      });
}

// dL is the lower triangle of -X (dX + dX') inv(L'), where X is the result.
template <class T>
bool potri_backward(Call& call) {
  const Index n = call.in[1].columns();
  const bool lower = call.keywords.flag("lower", true);
  return run_chunked(call, {call.in[1].batch(), {n * n, n * n, n * n}, {n * n}}, [&](Chunk& chunk) {
    T* sum = chunk.scratch<T>(n * n);
    T* out = chunk.out<T>(0);
    add_transpose(chunk.count, n, chunk.in<T>(0), sum);
    const Factor<T> gradient{sum, n, n}, result{chunk.in<T>(2), n, n};
    multiply<T>(chunk.count, 1, lower ? result : gradient, lower ? gradient : result, 0, out);
    batched_linalg::trsm<T>(chunk.count, n, n, -1, chunk.in<T>(1), {lower, true, lower}, out, out);
    keep_triangle(chunk.count, n, lower, out);
  });
}

template <class T>
bool sumlogdiag_forward(Call& call) {
  const Index n = call.in[0].columns();
  return run_chunked(call, {call.in[0].batch(), {n * n}, {1}}, [&](Chunk& chunk) {
    for (Index member = 0; member < chunk.count; ++member) {
      const T* matrix = chunk.in<T>(0) + member * n * n;
      T sum = 0;
      for (Index i = 0; i < n; ++i) sum += std::log(matrix[i * (n + 1)]);
      chunk.out<T>(0)[member] = sum;
    }
  });
}

template <class T>
bool sumlogdiag_backward(Call& call) {
  const Index n = call.in[1].columns();
  return run_chunked(call, {call.in[1].batch(), {1, n * n}, {n * n}}, [&](Chunk& chunk) {
    const T* matrices = chunk.in<T>(1);
    T* out = chunk.out<T>(0);
    std::fill_n(out, chunk.count * n * n, T(0));
    for (Index member = 0; member < chunk.count; ++member) {
      const T gradient = chunk.in<T>(0)[member];
      for (Index at = member * n * n; at < (member + 1) * n * n; at += n + 1) {
        out[at] = gradient / matrices[at];
      }
    }
  });
}

const Family family([]() -> Operators {
  using batched_linalg::trmm;
  using batched_linalg::trsm;
  return {
      linalg("_linalg_trsm", triangular_forward<float, trsm<float>>,
             triangular_forward<double, trsm<double>>),
      linalg("_backward_linalg_trsm", trsm_backward<float>, trsm_backward<double>),
      linalg("_linalg_trmm", triangular_forward<float, trmm<float>>,
             triangular_forward<double, trmm<double>>),
      linalg("_backward_linalg_trmm", trmm_backward<float>, trmm_backward<double>),
      linalg("_linalg_potrf", potrf_forward<float>, potrf_forward<double>),
      linalg("_npi_cholesky", potrf_forward<float>, potrf_forward<double>),
      linalg("_backward_linalg_potrf", potrf_backward<float>, potrf_backward<double>),
      linalg("_linalg_potri", potri_forward<float>, potri_forward<double>),
      linalg("_backward_linalg_potri", potri_backward<float>, potri_backward<double>),
      linalg("_linalg_sumlogdiag", sumlogdiag_forward<float>, sumlogdiag_forward<double>),
      linalg("_backward_linalg_sumlogdiag", sumlogdiag_backward<float>,
             sumlogdiag_backward<double>),
  };
});

}  // namespace
}  // namespace extension
