#include "schedule.h"

#include "blas.h"
#include "parallel.h"

namespace batched_linalg {

const char* instruction_set() { return "BLAS"; }

template <class Problem>
Failure schedule(const Problem& p, Index batch) {
  if (p.n == 0) return {};
  return to_failure(parallel_min(batch, p.n * p.n, 1,
                                 [&](Index begin, Index end) { return blas::run(p, begin, end); }));
}

#define INSTANTIATE(T)                                           \
  template Failure schedule(const Product<T>&, Index);           \
  template Failure schedule(const TriangularProblem<T>&, Index); \
  template Failure schedule(const CholeskyProblem<T>&, Index);   \
  template Failure schedule(const LuProblem<T>&, Index);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace batched_linalg
