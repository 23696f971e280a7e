// The public routines, each stated as one of four problems.
#include <algorithm>
#include <cmath>

#include "batched_linalg.h"
#include "parallel.h"
#include "schedule.h"
#include "shared_product.h"

namespace batched_linalg {
namespace {

// A determinant as fraction * 2^exponent, so that no partial product overflows.
struct Determinant {
  double fraction = 1;
  int exponent = 0;

  void multiply(double factor) {
    fraction *= moderated(factor);
    fraction = moderated(fraction);
  }

 private:
  double moderated(double x) {
    if ((std::abs(x) > 0x1p-500 && std::abs(x) < 0x1p500) || !std::isfinite(x)) return x;
    int shift;
    x = std::frexp(x, &shift);
    exponent += shift;
    return x;
  }
};

// Factorises the batch, and calls store(member, determinant) for each member.
template <class T, class Store>
void determinants(Index batch, Index n, const T* a, T* lu, int* pivots, Store store) {
  LuProblem<T> problem{n, a, lu};
  problem.pivots = pivots;
  schedule(problem, batch);
  parallel_for(batch, 8 * n, [&](Index begin, Index end) {
    for (Index member = begin; member < end; ++member) {
      Determinant product;
      bool odd = false;
      for (Index i = 0; i < n; ++i) {
        product.multiply(lu[(member * n + i) * n + i]);
        odd ^= pivots[member * n + i] != i + 1;
      }
      product.fraction = product.fraction * (1 - 2 * odd) + 0.0;  // Adding 0 turns -0 into 0.
      store(member, product);
    }
  });
}

template <class T>
void triangular(const TriangularProblem<T>& p, Index batch) {
  if (p.alpha == 0) {
    std::fill_n(p.out, batch * p.m * p.n, T(0));
  } else if (p.m > 0) {
    schedule(p, batch);
  }
}

}  // namespace

template <class T>
void gemm(Index batch, Index m, Index n, Index k, T alpha, Strided<const T> a, bool transpose_a,
          Strided<const T> b, bool transpose_b, T beta, Strided<T> c) {
  if (m == 0 || n == 0) return;
  if (k == 0 || alpha == 0) {
    for (Index member = 0; member < batch; ++member)
      for (Index i = 0; i < m; ++i) {
        T* row = c.data + member * c.stride + i * c.ld;
        for (Index j = 0; j < n; ++j) row[j] = beta == 0 ? 0 : beta * row[j];
      }
    return;
  }
  if (n == 1 && m > 1 && c.ld == 1) {
    // The kernels' vectors run along C's rows, and a packed column is also a row.
    return gemm<T>(batch, 1, m, k, alpha, b, !transpose_b, a, !transpose_a, beta,
                   {c.data, m, c.stride});
  }
  const Product<T> product{m, n, k, alpha, a, transpose_a, b, transpose_b, beta, c};
  if (batch != 1 || !share_product(product)) schedule(product, batch);
}

template <class T>
void syrk(Index batch, Index n, Index k, T alpha, const T* a, bool transpose, T beta, T* c) {
  const Strided<const T> factor{a, transpose ? n : k, n * k};
  gemm<T>(batch, n, n, k, alpha, factor, transpose, factor, !transpose, beta, {c, n, n * n});
}

template <class T>
void trsm(Index batch, Index m, Index n, T alpha, const T* a, Triangular how, const T* b, T* out) {
  triangular<T>({true, m, n, alpha, a, how, b, out}, batch);
}

template <class T>
void trmm(Index batch, Index m, Index n, T alpha, const T* a, Triangular how, const T* b, T* out) {
  triangular<T>({false, m, n, alpha, a, how, b, out}, batch);
}

template <class T>
Failure potrf(Index batch, Index n, const T* a, bool lower, T* out) {
  return schedule(CholeskyProblem<T>{false, n, a, lower, out}, batch);
}

template <class T>
Failure potri(Index batch, Index n, const T* factor, bool lower, T* out) {
  return schedule(CholeskyProblem<T>{true, n, factor, lower, out}, batch);
}

template <class T>
Failure inverse(Index batch, Index n, const T* a, T* out) {
  return schedule(LuProblem<T>{n, a, out}, batch);
}

template <class T>
Failure solve(Index batch, Index n, Index columns, const T* a, bool transpose, const T* b, T* out) {
  if (columns == 0) return {};
  LuProblem<T> problem{n, a, out};
  problem.transpose_a = transpose;
  problem.b = b;
  problem.columns = columns;
  return schedule(problem, batch);
}

template <class T>
void det(Index batch, Index n, const T* a, T* determinant, T* lu, int* pivots) {
  determinants(batch, n, a, lu, pivots, [=](Index member, Determinant d) {
    determinant[member] = d.exponent == 0 ? d.fraction : std::ldexp(d.fraction, d.exponent);
  });
}

template <class T>
void slogdet(Index batch, Index n, const T* a, T* sign, T* log_magnitude, T* lu, int* pivots) {
  determinants(batch, n, a, lu, pivots, [=](Index member, Determinant d) {
    sign[member] = std::abs(d.fraction) > 0 ? std::copysign(1.0, d.fraction) : d.fraction;
    log_magnitude[member] = std::log(std::abs(d.fraction)) + d.exponent * std::log(2.0);
  });
}

template <class T>
Failure inverse_from_lu(Index batch, Index n, const T* lu, const int* pivots, bool transpose,
                        T* out) {
  LuProblem<T> problem{n, lu, out};
  problem.given_pivots = pivots;
  problem.transpose_out = transpose;
  return schedule(problem, batch);
}

#define INSTANTIATE(T)                                                                        \
  template void gemm(Index, Index, Index, Index, T, Strided<const T>, bool, Strided<const T>, \
                     bool, T, Strided<T>);                                                    \
  template void syrk(Index, Index, Index, T, const T*, bool, T, T*);                          \
  template void trsm(Index, Index, Index, T, const T*, Triangular, const T*, T*);             \
  template void trmm(Index, Index, Index, T, const T*, Triangular, const T*, T*);             \
  template Failure potrf(Index, Index, const T*, bool, T*);                                   \
  template Failure potri(Index, Index, const T*, bool, T*);                                   \
  template Failure inverse(Index, Index, const T*, T*);                                       \
  template Failure solve(Index, Index, Index, const T*, bool, const T*, T*);                  \
  template void det(Index, Index, const T*, T*, T*, int*);                                    \
  template void slogdet(Index, Index, const T*, T*, T*, T*, int*);                            \
  template Failure inverse_from_lu(Index, Index, const T*, const int*, bool, T*);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace batched_linalg
