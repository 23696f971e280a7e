// syevd and gelqf: LAPACK, threaded over the batch.
#include <functional>
#include <vector>

#include "bridge.h"
#include "parallel.h"

namespace batched_linalg {
namespace {

// LAPACK's blocked routines want this many elements of workspace for each row.
constexpr Index kLapackBlock = 64;
// The fixed cost of a LAPACK call, in elements.
constexpr Index kCallCost = 256;

// A batch of large matrices too short for every thread is left to LAPACK's own threads.
Failure over_batch(Index batch, Index m, Index n, const std::function<Index(Index, Index)>& body) {
  if (batch == 0 || m == 0) return {};
  if (m >= 256 && batch < available_threads()) return to_failure(body(0, batch));
  return to_failure(parallel_min(batch, kCallCost + m * m * n, 1, [&](Index begin, Index end) {
    const SerialBlas serial;
    return body(begin, end);
  }));
}

}  // namespace

template <class T>
Failure syevd(Index batch, Index n, const T* a, T* vectors, T* values) {
  return over_batch(batch, n, n, [&](Index begin, Index end) {
    const int order = blas_int(n), work_size = blas_int(1 + (6 + kLapackBlock) * n + 2 * n * n);
    const int integer_size = 3 + 5 * order;
    std::vector<T> work(work_size);
    std::vector<int> integers(integer_size);
    Index failure = kNoFailure;
    for (Index member = begin; member < end; ++member) {
      T* u = vectors + member * n * n;
      copy_unless_same(a + member * n * n, n * n, u);
      // The bridge looks for non-finite input, and must find none in the unused triangle.
      for (Index i = 0; i < n; ++i) std::fill_n(u + i * n + i + 1, n - 1 - i, T(0));
      int info = 0;
      Bridge<T>::syevd("V", "U", &order, u, &order, values + member * n, work.data(), &work_size,
                       integers.data(), &integer_size, &info);
      if (info != 0) failure = std::min(failure, member);
    }
    return failure;
  });
}

template <class T>
void gelqf(Index batch, Index m, Index n, const T* a, T* q, T* l) {
  if (m > n) throw std::invalid_argument("gelqf needs at least as many columns as rows");
  over_batch(batch, m, n, [&](Index begin, Index end) {
    const int rows = blas_int(m), columns = blas_int(n), work_size = blas_int(m * kLapackBlock);
    std::vector<T> work(work_size), reflectors(m);
    for (Index member = begin; member < end; ++member) {
      T* x = q + member * m * n;
      copy_unless_same(a + member * m * n, m * n, x);
      // Row-major LQ is column-major QR.
      int info = 0;
      Bridge<T>::geqrf(&columns, &rows, x, &columns, reflectors.data(), work.data(), &work_size,
                       &info);
      for (Index i = 0; i < m; ++i)
        for (Index j = 0; j < m; ++j) l[(member * m + i) * m + j] = j <= i ? x[i * n + j] : 0;
      Bridge<T>::orgqr(&columns, &rows, &rows, x, &columns, reflectors.data(), work.data(),
                       &work_size, &info);
    }
    return kNoFailure;
  });
}

template Failure syevd(Index, Index, const float*, float*, float*);
template Failure syevd(Index, Index, const double*, double*, double*);
template void gelqf(Index, Index, Index, const float*, float*, float*);
template void gelqf(Index, Index, Index, const double*, double*, double*);

}  // namespace batched_linalg
