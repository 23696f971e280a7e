#include "blas.h"
#include "check.h"

using namespace batched_linalg;

namespace {

template <class T>
void check_cholesky(Index batch, Index n, bool lower, double condition) {
  describe("potrf, potri", sizeof(T), {batch, n, lower, Index(condition)});
  const auto a = Batch<T>::of(
      batch, n, n, [&] { return with_nan_outside(conditioned_matrix(n, condition, true), lower); });
  auto ours = a, theirs = a;
  CHECK(!potrf<T>(batch, n, ours.data(), lower, ours.data()));
  blas::run(CholeskyProblem<T>{false, n, theirs.data(), lower, theirs.data()}, 0, batch);

  auto our_inverse = ours, their_inverse = ours;
  for (Index i = 0; i < batch; ++i) our_inverse.set(i, with_nan_outside(ours[i], lower));
  CHECK(!potri<T>(batch, n, our_inverse.data(), lower, our_inverse.data()));
  blas::run(CholeskyProblem<T>{true, n, ours.data(), lower, their_inverse.data()}, 0, batch);

  const auto square = [&](const Matrix& f) { return transposed(f, !lower) * transposed(f, lower); };
  for (Index i = 0; i < batch; ++i) {
    const Matrix product = square(ours[i]);
    const auto residual = [&](const Matrix& p) {
      return norm(triangle(p - a[i], lower)) / norm(p);
    };
    CHECK(within_ten_times<T>(residual(product), residual(square(theirs[i]))));
    CHECK(norm(ours[i] - triangle(ours[i], lower)) == 0);
    const auto inverse_residual = [&](const Matrix& x) {
      return norm(product * x - identity(n)) / (norm(product) * norm(x));
    };
    CHECK(
        within_ten_times<T>(inverse_residual(our_inverse[i]), inverse_residual(their_inverse[i])));
    CHECK(norm(our_inverse[i] - transposed(our_inverse[i])) == 0);
  }
}

// With no columns, checks the inverse.
template <class T>
void check_solve(Index batch, Index n, Index columns, bool transpose, double condition) {
  describe("solve", sizeof(T), {batch, n, columns, transpose, Index(condition)});
  auto a = Batch<T>::of(batch, n, n, [&] { return conditioned_matrix(n, condition, false); });
  auto b = columns ? Batch<T>::random(batch, n, columns)
                   : Batch<T>::of(batch, n, n, [&] { return identity(n); });
  auto ours = columns ? b : a, theirs = b;
  CHECK(!(columns ? solve<T>(batch, n, columns, a.data(), transpose, ours.data(), ours.data())
                  : inverse<T>(batch, n, ours.data(), ours.data())));
  blas::run(
      LuProblem<T>{n, a.data(), theirs.data(), transpose, nullptr, nullptr, b.data(), b.columns}, 0,
      batch);
  for (Index i = 0; i < batch; ++i) {
    const auto residual = [&](const Matrix& x) {
      return norm(transposed(a[i], transpose) * x - b[i]) / (norm(a[i]) * norm(x));
    };
    CHECK(within_ten_times<T>(residual(ours[i]), residual(theirs[i])));
  }
}

template <class T>
void check_determinant(Index batch, Index n, bool transpose) {
  describe("det", sizeof(T), {batch, n, transpose});
  auto a = Batch<T>::random(batch, n, n);
  Batch<T> lu{batch, n, n}, x{batch, n, n};
  std::vector<T> value(batch), sign(batch), logarithm(batch);
  std::vector<int> pivots(batch * n);
  det<T>(batch, n, a.data(), value.data(), lu.data(), pivots.data());
  slogdet<T>(batch, n, a.data(), sign.data(), logarithm.data(), lu.data(), pivots.data());
  CHECK(!inverse_from_lu<T>(batch, n, lu.data(), pivots.data(), transpose, x.data()));
  for (Index i = 0; i < batch; ++i) {
    Matrix permuted = a[i], l = triangle(lu[i], true);
    long double expected = 1;
    for (Index k = 0; k < n; ++k) {
      const Index other = pivots[i * n + k] - 1;
      if (other != k) std::swap_ranges(&permuted(k, 0), &permuted(k, 0) + n, &permuted(other, 0));
      expected *= other == k ? l(k, k) : -l(k, k);
      l(k, k) = 1;
    }
    const double tolerance = 4 * n * kEpsilon<T>;
    CHECK(norm(l * triangle(lu[i], false) - permuted) <= tolerance * norm(permuted));
    // Partial pivoting.
    CHECK(std::all_of(l.values.begin(), l.values.end(), [](auto v) { return std::abs(v) <= 1; }));
    CHECK(value[i] == T(expected) || std::abs(value[i] / expected - 1) <= tolerance);
    CHECK(std::abs(sign[i] * std::exp(1.0L * logarithm[i]) / expected - 1) <= 4 * tolerance);
    CHECK(norm(a[i] * transposed(x[i], transpose) - identity(n)) <=
          tolerance * norm(a[i]) * norm(x[i]));
  }
}

// The BLAS method, which only very large matrices reach, must store factors as the kernels do.
template <class T>
void check_factors_interchange(Index batch, Index n, bool transpose) {
  describe("LU factors of the BLAS", sizeof(T), {batch, n, transpose});
  auto a = Batch<T>::of(batch, n, n, [&] { return conditioned_matrix(n, 10, false); });
  Batch<T> lu{batch, n, n}, ours{batch, n, n}, theirs{batch, n, n};
  std::vector<int> pivots(batch * n);
  blas::run(LuProblem<T>{n, a.data(), lu.data(), false, nullptr, pivots.data()}, 0, batch);
  CHECK(!inverse_from_lu<T>(batch, n, lu.data(), pivots.data(), transpose, ours.data()));
  LuProblem<T> problem{n, lu.data(), theirs.data(), false, pivots.data()};
  problem.transpose_out = transpose;
  CHECK(blas::run(problem, 0, batch) == kNoFailure);
  for (Index i = 0; i < batch; ++i)
    for (const Matrix& x : {ours[i], theirs[i]})
      CHECK(norm(a[i] * transposed(x, transpose) - identity(n)) <= 40 * n * kEpsilon<T>);
}

// Spoils members with NaN and with a zero row and column; the rest must not change by one bit.
template <class T, class Routine>
void check_bad_members(const char* name, Index batch, Index n, Routine routine) {
  describe(name, sizeof(T), {batch, n});
  auto a = Batch<T>::of(batch, n, n, [&] { return conditioned_matrix(n, 10, true); });
  Batch<T> clean{batch, n, n}, out{batch, n, n};
  CHECK(!routine(a.data(), clean.data()));
  a.values[0] = NAN;
  CHECK(!routine(a.data(), out.data()));
  CHECK(std::isnan(norm(out[0])));
  for (const Index spoilt : {batch - 1, batch / 2}) {
    Matrix singular = identity(n);
    singular(n / 2, n / 2) = 0;
    a.set(spoilt, singular);
    CHECK(routine(a.data(), out.data()) == spoilt);
  }
  for (Index i = 1; i < batch - 1; ++i) CHECK(i == batch / 2 || norm(out[i] - clean[i]) == 0);
}

template <class T>
void check_repeated_row(Index batch, Index n) {
  describe("repeated row", sizeof(T), {batch, n});
  auto a = Batch<T>::random(batch, n, n);
  std::copy_n(a.data(), n, a.data() + (n - 1) * n);
  CHECK(inverse<T>(batch, n, a.data(), a.data()) == 0);
}

template <class T>
void check_orthogonal(Index batch, Index n) {
  describe("syevd, gelqf", sizeof(T), {batch, n});
  auto a = Batch<T>::of(batch, n, n, [&] { return with_nan_outside(random_matrix(n, n), true); });
  auto wide = Batch<T>::random(batch, n, n + 2);
  Batch<T> u{batch, n, n}, values{batch, n, 1}, q{batch, n, n + 2}, l{batch, n, n};
  CHECK(!syevd<T>(batch, n, a.data(), u.data(), values.data()));
  gelqf<T>(batch, n, n + 2, wide.data(), q.data(), l.data());
  const double tolerance = 20 * n * kEpsilon<T>;
  for (Index i = 0; i < batch; ++i) {
    Matrix diagonal{n, n};
    for (Index k = 0; k < n; ++k) diagonal(k, k) = values[i](k, 0);
    CHECK(norm(triangle(transposed(u[i]) * diagonal * u[i] - a[i], true)) <=
          tolerance * norm(diagonal));
    CHECK(norm(triangle(l[i], true) * q[i] - wide[i]) <= tolerance * norm(wide[i]));
    CHECK(norm(q[i] * transposed(q[i]) - identity(n)) <= tolerance);
  }
}

template <class T>
void check_all() {
  const double ill = sizeof(T) == 4 ? 1e5 : 1e12;
  for (const Shape shape : shapes()) {
    const Index batch = shape.batch, n = shape.n;
    const bool odd = n % 2;
    check_cholesky<T>(batch, n, odd, 10);
    check_cholesky<T>(batch, n, !odd, ill);
    check_solve<T>(batch, n, 0, false, odd ? 10 : ill);
    check_solve<T>(batch, n, 1, odd, ill);
    check_solve<T>(batch, n, n % 5 ? n : 2 * n + 1, !odd, odd ? ill : 10);
    check_determinant<T>(batch, n, odd);
    if (n > 1) check_repeated_row<T>(batch, n);
    if (n > 50) continue;
    check_bad_members<T>("bad potrf", batch, n,
                         [&](T* a, T* x) { return potrf(batch, n, a, odd, x); });
    check_bad_members<T>("bad potri", batch, n,
                         [&](T* a, T* x) { return potri(batch, n, a, odd, x); });
    check_bad_members<T>("bad inverse", batch, n,
                         [&](T* a, T* x) { return inverse(batch, n, a, x); });
  }
  for (const Index n : {1, 5, 20}) check_orthogonal<T>(70, n);
  for (const Index n : {6, 19}) check_factors_interchange<T>(2, n, n % 2);

  describe("slogdet beyond the type's range", sizeof(T), {});
  auto huge = Batch<T>::of(1, 40, 40, [] { return 1e30 * identity(40); });
  T sign, logarithm;
  int pivots[40];
  slogdet<T>(1, 40, huge.data(), &sign, &logarithm, huge.data(), pivots);
  CHECK(sign == 1 && std::abs(logarithm - 40 * std::log(1e30)) < 1e-3);
}

}  // namespace

void test_factorisations() {
  check_all<float>();
  check_all<double>();
}
