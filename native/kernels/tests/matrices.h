// Seeded test matrices, and plain arithmetic on them in extended precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "batched_linalg.h"

using batched_linalg::Index;

struct Matrix {
  Index rows, columns;
  std::vector<long double> values = std::vector<long double>(rows * columns);

  long double& operator()(Index i, Index j) { return values[i * columns + j]; }
  long double operator()(Index i, Index j) const { return values[i * columns + j]; }
};

Matrix identity(Index n);
Matrix transposed(const Matrix& a, bool yes = true);
Matrix triangle(const Matrix& a, bool lower);
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator*(long double factor, Matrix a);
Matrix operator-(Matrix a, const Matrix& b);
// Frobenius's.
double norm(const Matrix& a);

Matrix random_matrix(Index rows, Index columns);
// Its singular values fall evenly, on a logarithmic scale, from 1 to 1 / condition.
Matrix conditioned_matrix(Index n, double condition, bool positive_definite);
// A well-conditioned triangle, with NaN in the other.
Matrix random_triangle(Index n, bool lower);
Matrix with_nan_outside(Matrix a, bool lower);

// Exactly as long as its members, so that AddressSanitizer sees any access past them.
template <class T>
struct Batch {
  Index count, rows, columns;
  std::vector<T> values = std::vector<T>(count * rows * columns, NAN);

  template <class Make>
  static Batch of(Index count, Index rows, Index columns, Make make) {
    Batch batch{count, rows, columns};
    for (Index member = 0; member < count; ++member) batch.set(member, make());
    return batch;
  }
  static Batch random(Index count, Index rows, Index columns) {
    return of(count, rows, columns, [=] { return random_matrix(rows, columns); });
  }

  T* data() { return values.data(); }
  void set(Index member, const Matrix& a) {
    std::copy(a.values.begin(), a.values.end(), data() + member * rows * columns);
  }
  Matrix operator[](Index member) const {
    const T* first = values.data() + member * rows * columns;
    return {rows, columns, {first, first + rows * columns}};
  }
};
