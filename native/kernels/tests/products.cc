#include "check.h"

using namespace batched_linalg;

namespace {

Matrix leading_columns(const Matrix& a, Index columns) {
  Matrix part{a.rows, columns};
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < columns; ++j) part(i, j) = a(i, j);
  return part;
}

// The bits of `flags` choose the transpositions, beta, padded rows and a broadcast A.
template <class T>
void check_gemm(Index batch, Index m, Index n, Index k, Index flags) {
  describe("gemm", sizeof(T), {batch, m, n, k, flags});
  const bool transpose_a = flags & 1, transpose_b = flags & 2, broadcast = flags & 16;
  const T alpha = flags & 4 ? -1.5 : 1, beta = flags & 4 ? 0.5 : 0;
  const Index pad = flags & 8 ? 3 : 0;
  auto a =
      Batch<T>::random(broadcast ? 1 : batch, transpose_a ? k : m, (transpose_a ? m : k) + pad);
  auto b = Batch<T>::random(batch, transpose_b ? n : k, (transpose_b ? k : n) + pad);
  const auto before = Batch<T>::random(batch, m, n + pad);
  auto c = before;
  for (Index row = 0; beta == 0 && row < batch * m; ++row)
    std::fill_n(c.data() + row * c.columns, n, NAN);
  gemm<T>(batch, m, n, k, alpha, {a.data(), a.columns, broadcast ? 0 : a.rows * a.columns},
          transpose_a, {b.data(), b.columns, b.rows * b.columns}, transpose_b, beta,
          {c.data(), c.columns, m * c.columns});
  for (Index i = 0; i < batch; ++i) {
    const Matrix left =
        transposed(leading_columns(a[broadcast ? 0 : i], a.columns - pad), transpose_a);
    const Matrix right = transposed(leading_columns(b[i], b.columns - pad), transpose_b);
    const Matrix error = leading_columns(c[i] - beta * before[i], n) - alpha * left * right;
    CHECK(norm(error) <= 4 * kEpsilon<T> * (norm(left) * norm(right) + beta * norm(before[i])));
  }
  for (Index row = 1; pad && row <= batch * m; ++row)
    CHECK(std::equal(c.data() + row * c.columns - pad, c.data() + row * c.columns,
                     before.values.data() + row * c.columns - pad));
}

template <class T>
void check_syrk(Index batch, Index n, Index k, bool transpose) {
  describe("syrk", sizeof(T), {batch, n, k, transpose});
  auto a = Batch<T>::random(batch, transpose ? k : n, transpose ? n : k);
  Batch<T> c{batch, n, n};
  syrk<T>(batch, n, k, 2, a.data(), transpose, 0, c.data());
  for (Index i = 0; i < batch; ++i) {
    const Matrix left = transposed(a[i], transpose);
    CHECK(norm(c[i] - 2 * left * transposed(left)) <= 8 * kEpsilon<T> * std::pow(norm(left), 2));
    CHECK(norm(c[i] - transposed(c[i])) == 0);
  }
}

template <class T>
void check_all() {
  Index flags = 0;
  for (const auto [batch, n] : shapes()) {
    for (int turn = 0; turn < (n <= 9 ? 8 : 2); ++turn) check_gemm<T>(batch, n, n, n, flags++ % 32);
    check_gemm<T>(batch, n, 1, n, flags++ % 32);
    check_gemm<T>(batch, n, n, 1, flags++ % 32);
    check_gemm<T>(batch, 1 + n % 7, n + 14, 2 + n / 2, flags++ % 32);
    check_syrk<T>(batch, n, 1 + n / 2, n % 2);
    check_syrk<T>(batch, n, n, n % 3 == 0);
  }
  for (flags = 0; flags < 16; ++flags) {
    check_gemm<T>(2, 9, 21, 1100, flags);
    check_gemm<T>(2, 21, 1, 37, flags);
    check_gemm<T>(2, 1, 35, 32, flags);
    check_gemm<T>(3, 5, 4, 0, flags);
    check_gemm<T>(0, 5, 4, 3, flags);
  }
  for (flags = 0; flags < 32; flags += 5) check_gemm<T>(2, 9, 150, 531, flags);
  // One product that the threads share: in bands and strips, and with a deep, short A.
  for (flags = 0; flags < 16; flags += 3) {
    check_gemm<T>(1, 270, 65 + 5 * flags, 17, flags);
    check_gemm<T>(1, 1 + flags, 131, 1100, flags);
  }
  check_gemm<T>(1, 130, 140, 150, 7);
  check_syrk<T>(1, 140, 130, true);
}

}  // namespace

void test_products() {
  check_all<float>();
  check_all<double>();
}
