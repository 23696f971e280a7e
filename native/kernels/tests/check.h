#pragma once

#include <limits>
#include <string>

#include "matrices.h"

// Reports a failed expectation with the case that describe() last named, and fails the run.
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
void check(bool passed, const char* text, const char* file, int line);
void describe(const char* routine, size_t element_size, std::initializer_list<Index> parameters);

template <class T>
constexpr double kEpsilon = std::numeric_limits<T>::epsilon();

// Compares relative residuals. LAPACK's may be nearly 0 by luck, so it counts as at least a
// fraction of one rounding; it must itself be small, or the comparison would say nothing.
template <class T>
bool within_ten_times(double ours, double lapacks) {
  return ours <= 10 * std::max(lapacks, kEpsilon<T> / 5) && lapacks <= 10 * kEpsilon<T>;
}

struct Shape {
  Index batch, n;
};
// Batches and orders that reach every method, every tile size and ragged tails of every width.
std::vector<Shape> shapes();

void test_products();
void test_triangular();
void test_factorisations();
void test_convolutions();
void test_threads();
