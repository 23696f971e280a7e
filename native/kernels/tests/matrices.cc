#include "matrices.h"

namespace {

thread_local std::mt19937 generator(2024);

// Multiplies by a random reflection from the left and by one from the right.
void reflect(Matrix& a, bool same_on_both_sides) {
  Matrix v = random_matrix(a.rows, 1);
  for (int side = 0; side < 2; ++side) {
    if (!same_on_both_sides) v = random_matrix(a.rows, 1);
    a = transposed(a - (2 / std::pow(norm(v), 2)) * v * (transposed(v) * a));
  }
}

}  // namespace

Matrix identity(Index n) {
  Matrix a{n, n};
  for (Index i = 0; i < n; ++i) a(i, i) = 1;
  return a;
}

Matrix transposed(const Matrix& a, bool yes) {
  if (!yes) return a;
  Matrix t{a.columns, a.rows};
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < a.columns; ++j) t(j, i) = a(i, j);
  return t;
}

Matrix triangle(const Matrix& a, bool lower) {
  Matrix t = a;
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < i; ++j) (lower ? t(j, i) : t(i, j)) = 0;
  return t;
}

Matrix with_nan_outside(Matrix a, bool lower) {
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < i; ++j) (lower ? a(j, i) : a(i, j)) = NAN;
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix c{a.rows, b.columns};
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < b.columns; ++j) {
      long double sum = 0;
      for (Index k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
      c(i, j) = sum;
    }
  return c;
}

Matrix operator*(long double factor, Matrix a) {
  for (auto& x : a.values) x *= factor;
  return a;
}

Matrix operator-(Matrix a, const Matrix& b) {
  for (size_t i = 0; i < a.values.size(); ++i) a.values[i] -= b.values[i];
  return a;
}

double norm(const Matrix& a) {
  long double sum = 0;
  for (auto x : a.values) sum += x * x;
  return std::sqrt(sum);
}

Matrix random_matrix(Index rows, Index columns) {
  Matrix a{rows, columns};
  for (auto& x : a.values) x = std::uniform_real_distribution<double>(-1, 1)(generator);
  return a;
}

Matrix conditioned_matrix(Index n, double condition, bool positive_definite) {
  Matrix a{n, n};
  for (Index i = 0; i < n; ++i)
    a(i, i) = std::pow(condition, -double(i) / std::max<Index>(1, n - 1));
  for (int round = 0; round < 3; ++round) reflect(a, positive_definite);
  if (positive_definite) return a;
  // A few reflections leave a large matrix nearly diagonal, which would need no pivoting.
  for (Index i = 1; i < n; ++i) {
    const Index other = generator() % i;
    std::swap_ranges(&a(i, 0), &a(i, 0) + n, &a(other, 0));
  }
  return a;
}

Matrix random_triangle(Index n, bool lower) {
  Matrix a = (1 / std::sqrt(n)) * random_matrix(n, n);
  for (Index i = 0; i < n; ++i) a(i, i) += std::copysign(1, a(i, i));
  return with_nan_outside(a, lower);
}
