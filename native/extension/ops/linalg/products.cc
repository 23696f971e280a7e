// gemm, gemm2, batch_dot and syrk.
#include "ops/linalg/members.h"
#include "ops/linalg/steps.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// Of gemm, gemm2 and batch_dot.
struct Flags {
  explicit Flags(const Keywords& given)
      : transpose_a(given.flag("transpose_a")),
        transpose_b(given.flag("transpose_b")),
        alpha(given.real("alpha").value_or(1)),
        beta(given.real("beta").value_or(1)),
        axis(given.integer("axis").value_or(-2)) {}

  bool transpose_a, transpose_b;
  double alpha, beta;
  int axis;
};

// The shapes of C = op(A) op(B). With `axis`, the axes between the rows and the columns interleave
// several matrices within one member.
struct ProductShape {
  ProductShape(const Tensor& a, const Tensor& b, const Flags& flags) {
    const int axis = flags.axis < 0 ? a.ndim + flags.axis : flags.axis;
    batch = a.extent(0, axis);
    interleaved = a.extent(axis + 1, a.ndim - 1);
    a_rows = a.shape[axis];
    a_columns = a.columns();
    b_rows = b.shape[axis];
    b_columns = b.columns();
    m = flags.transpose_a ? a_columns : a_rows;
    n = flags.transpose_b ? b_rows : b_columns;
  }

  Index a_size() const { return a_rows * interleaved * a_columns; }
  Index b_size() const { return b_rows * interleaved * b_columns; }
  Index c_size() const { return m * interleaved * n; }

  Index batch, interleaved, a_rows, a_columns, b_rows, b_columns, m, n;
};

template <class T>
void multiply_interleaved(Index count, Index interleaved, T alpha, Factor<T> a, Factor<T> b, T beta,
                          T* out) {
  const Index m = a.height(), n = b.width();
  // Each library call covers the longer of the two batch axes.
  const bool along_members = count >= interleaved;
  for (Index call = 0; call < std::min(count, interleaved); ++call) {
    const auto view = [&](auto* data, Index rows, Index columns) {
      const Index member_size = rows * interleaved * columns;
      return batched_linalg::Strided<std::remove_pointer_t<decltype(data)>>{
          data + call * (along_members ? columns : member_size), interleaved * columns,
          along_members ? member_size : columns};
    };
    batched_linalg::gemm<T>(std::max(count, interleaved), m, n, a.width(), alpha,
                            view(a.data, a.rows, a.columns), a.transpose,
                            view(b.data, b.rows, b.columns), b.transpose, beta, view(out, m, n));
  }
}

template <class T>
void product(const Chunk& chunk, const ProductShape& shape, const Flags& flags, T beta) {
  multiply_interleaved<T>(chunk.count, shape.interleaved, flags.alpha,
                          {chunk.in<T>(0), shape.a_rows, shape.a_columns, flags.transpose_a},
                          {chunk.in<T>(1), shape.b_rows, shape.b_columns, flags.transpose_b}, beta,
                          chunk.out<T>(0));
}

template <class T>
void product_gradients(const Chunk& chunk, const ProductShape& shape, const Flags& flags,
                       const Call& call) {
  const Factor<T> gradient{chunk.in<T>(0), shape.m, shape.n};
  const Factor<T> a{chunk.in<T>(1), shape.a_rows, shape.a_columns, flags.transpose_a};
  const Factor<T> b{chunk.in<T>(2), shape.b_rows, shape.b_columns, flags.transpose_b};
  const auto store = [&](int which, Factor<T> left, Factor<T> right, bool transpose) {
    if (!call.out[which].wanted()) return;
    multiply_interleaved<T>(chunk.count, shape.interleaved, flags.alpha,
                            transpose ? right.transposed() : left,
                            transpose ? left.transposed() : right, 0, chunk.out<T>(which));
  };
  store(0, gradient, b.transposed(), flags.transpose_a);
  store(1, a.transposed(), gradient, flags.transpose_b);
}

template <class T>
bool gemm2_forward(Call& call) {
  const Flags flags(call.keywords);
  const ProductShape shape(call.in[0], call.in[1], flags);
  return run_whole(call, {shape.batch, {shape.a_size(), shape.b_size()}, {shape.c_size()}},
                   [&](Chunk& chunk) { product<T>(chunk, shape, flags, 0); });
}

template <class T>
bool gemm2_backward(Call& call) {
  const Flags flags(call.keywords);
  const ProductShape shape(call.in[1], call.in[2], flags);
  const Index a = shape.a_size(), b = shape.b_size(), c = shape.c_size();
  return run_chunked(call, {shape.batch, {c, a, b}, {a, b}},
                     [&](Chunk& chunk) { product_gradients<T>(chunk, shape, flags, call); });
}

template <class T>
bool gemm_forward(Call& call) {
  const Flags flags(call.keywords);
  const ProductShape shape(call.in[0], call.in[1], flags);
  const Index c = shape.c_size();
  return run_chunked(call, {shape.batch, {shape.a_size(), shape.b_size(), c}, {c}},
                     [&](Chunk& chunk) {
                       std::copy_n(chunk.in<T>(2), chunk.count * c, chunk.out<T>(0));
                       product<T>(chunk, shape, flags, flags.beta);
                     });
}

template <class T>
bool gemm_backward(Call& call) {
  const Flags flags(call.keywords);
  const ProductShape shape(call.in[1], call.in[2], flags);
  const Index a = shape.a_size(), b = shape.b_size(), c = shape.c_size();
  return run_chunked(call, {shape.batch, {c, a, b, c}, {a, b, c}}, [&](Chunk& chunk) {
    product_gradients<T>(chunk, shape, flags, call);
    if (call.out[2].wanted()) {
      scale<T>(chunk.count * c, flags.beta, chunk.in<T>(0), chunk.out<T>(2));
    }
  });
}

template <class T>
bool syrk_forward(Call& call) {
  const Tensor& a = call.in[0];
  const bool transpose = call.keywords.flag("transpose");
  const T alpha = call.keywords.real("alpha").value_or(1);
  const Index n = transpose ? a.columns() : a.rows(), k = transpose ? a.rows() : a.columns();
  return run_whole(call, {a.batch(), {n * k}, {n * n}}, [&](Chunk& chunk) {
    batched_linalg::syrk<T>(chunk.count, n, k, alpha, chunk.in<T>(0), transpose, 0,
                            chunk.out<T>(0));
  });
}

template <class T>
bool syrk_backward(Call& call) {
  const Index rows = call.in[1].rows(), columns = call.in[1].columns();
  const bool transpose = call.keywords.flag("transpose");
  const T alpha = call.keywords.real("alpha").value_or(1);
  const Index n = transpose ? columns : rows, size = rows * columns;
  return run_chunked(call, {call.in[1].batch(), {n * n, size}, {size}}, [&](Chunk& chunk) {
    T* sum = chunk.scratch<T>(n * n);
    add_transpose(chunk.count, n, chunk.in<T>(0), sum);
    const Factor<T> gradient{sum, n, n}, a{chunk.in<T>(1), rows, columns};
    multiply<T>(chunk.count, alpha, transpose ? a : gradient, transpose ? gradient : a, 0,
                chunk.out<T>(0));
  });
}

const Family family([]() -> Operators {
  return {
      linalg("_linalg_gemm", gemm_forward<float>, gemm_forward<double>),
      linalg("_backward_linalg_gemm", gemm_backward<float>, gemm_backward<double>),
      linalg("_linalg_gemm2", gemm2_forward<float>, gemm2_forward<double>),
      linalg("_backward_linalg_gemm2", gemm2_backward<float>, gemm2_backward<double>),
      // The engine builds this one's gradients from further calls of it.
      linalg("batch_dot", gemm2_forward<float>, gemm2_forward<double>),
      linalg("_linalg_syrk", syrk_forward<float>, syrk_forward<double>),
      linalg("_backward_linalg_syrk", syrk_backward<float>, syrk_backward<double>),
  };
});

}  // namespace
}  // namespace extension
