#include "blas.h"
#include "check.h"

using namespace batched_linalg;

namespace {

// The bits of `flags` choose the triangle, the transposition, the side and working in place.
template <class T>
void check_routine(bool solve, Index batch, Index order, Index others, Index flags,
                   double grading) {
  describe(solve ? "trsm" : "trmm", sizeof(T), {batch, order, others, flags});
  const Triangular how{bool(flags & 1), bool(flags & 2), bool(flags & 4)};
  const Index m = how.rightside ? others : order, n = how.rightside ? order : others;
  const T alpha = flags % 3 ? 1 : -0.75;
  auto a = Batch<T>::of(batch, order, order, [&] {
    Matrix t = random_triangle(order, how.lower);
    t(0, 0) /= grading;
    t(order / 2, order / 2) /= grading;
    return t;
  });
  auto b = Batch<T>::random(batch, m, n), ours = b, theirs = b;
  (solve ? trsm<T> : trmm<T>)(batch, m, n, alpha, a.data(), how, flags & 8 ? ours.data() : b.data(),
                              ours.data());
  blas::run(TriangularProblem<T>{solve, m, n, alpha, a.data(), how, b.data(), theirs.data()}, 0,
            batch);
  for (Index i = 0; i < batch; ++i) {
    const Matrix t = transposed(triangle(a[i], how.lower), how.transpose);
    const auto times = [&](const Matrix& x) { return how.rightside ? x * t : t * x; };
    const auto residual = [&](const Matrix& x) {
      return solve ? norm(times(x) - alpha * b[i]) / (norm(t) * norm(x))
                   : norm(x - alpha * times(b[i])) / (norm(t) * norm(b[i]));
    };
    CHECK(within_ten_times<T>(residual(ours[i]), residual(theirs[i])));
  }
}

template <class T>
void check_singular_member(Index batch, Index n) {
  describe("singular trsm", sizeof(T), {batch, n});
  auto a = Batch<T>::of(batch, n, n, [&] { return identity(n); });
  auto b = Batch<T>::random(batch, n, n), x = b;
  a.values[n * n - 1] = 0;
  trsm<T>(batch, n, n, 1, a.data(), {}, b.data(), x.data());
  CHECK(!std::isfinite(norm(x[0])));
  for (Index i = 1; i < batch; ++i) CHECK(norm(x[i] - b[i]) == 0);
}

template <class T>
void check_all() {
  Index flags = 0;
  for (const auto [batch, n] : shapes()) {
    for (const bool solve : {true, false}) {
      for (int turn = 0; turn < (n <= 9 ? 8 : 1); ++turn)
        check_routine<T>(solve, batch, n, n, flags++ % 16, turn % 2 ? 1e3 : 1);
      check_routine<T>(solve, batch, n, 1, flags++ % 16, 1);
      check_routine<T>(solve, batch, 1 + n / 3, n + 3, flags++ % 16, 1e3);
    }
    if (n < 50) check_singular_member<T>(batch, n);
    ++flags;
  }
  for (flags = 0; flags < 8; ++flags) check_routine<T>(flags % 3, 2, 50, 99, flags, 1);
}

}  // namespace

void test_triangular() {
  check_all<float>();
  check_all<double>();
}
