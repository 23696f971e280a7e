// The borders between the three methods. tools/borders.cc measures them.
#include "schedule.h"

#include <algorithm>

#include "blas.h"
#include "instruction_sets.h"
#include "parallel.h"

namespace batched_linalg {
namespace {

enum class Method { kLanes, kTiles, kBlas };

// What the choice of a method depends on, besides the problem's sizes.
struct Setting {
  Index batch;
  Index vector_bytes;
  Index width;  // Elements in a vector.

  // Whether that many elements of each lane stay in the second-level cache.
  bool lanes_hold(Index elements) const { return elements * vector_bytes <= 256 * 1024; }
  // Mostly empty vectors are a loss, unless the matrices are too small to matter.
  bool fills_lanes(Index order) const { return 2 * batch > width || order <= 8; }
  // Only the BLAS can put several threads on one matrix.
  bool wants_blas_threads(double multiplications) const {
    return multiplications >= 3e7 && 2 * batch <= available_threads();
  }
};

// Beyond this order, a matrix has outgrown the caches that the tile kernels count on.
constexpr Index kLargestTiled = 1024;

template <class T>
double multiplications(const Product<T>& p) {
  return double(p.m) * p.n * p.k;
}
template <class T>
double multiplications(const TriangularProblem<T>& p) {
  return 0.5 * p.m * p.n * (p.how.rightside ? p.n : p.m);
}
template <class T>
double multiplications(const CholeskyProblem<T>& p) {
  return double(p.n) * p.n * p.n / (p.invert ? 3 : 6);
}
template <class T>
double multiplications(const LuProblem<T>& p) {
  return double(p.n) * p.n * (p.n / 3.0 + (p.pivots ? 0 : p.columns));
}

template <class T>
Index elements(const Product<T>& p) {
  return p.m * p.k + p.k * p.n + p.m * p.n;
}
template <class T>
Index elements(const TriangularProblem<T>& p) {
  return (p.how.rightside ? p.n * p.n : p.m * p.m) + 2 * p.m * p.n;
}
template <class T>
Index elements(const CholeskyProblem<T>& p) {
  return 2 * p.n * p.n;
}
template <class T>
Index elements(const LuProblem<T>& p) {
  return p.n * (p.n + p.columns);
}

template <template <class> class Problem, class T>
constexpr Index element_size(const Problem<T>&) {
  return sizeof(T);
}

template <class T>
Method choose(const Product<T>& p, const Setting& s) {
  if (p.n < s.width) {
    const bool small = s.lanes_hold(elements(p)) && s.fills_lanes(std::max(p.m, p.k));
    return small ? Method::kLanes : Method::kBlas;
  }
  if (std::max({p.m, p.n, p.k}) <= 4) return Method::kLanes;
  if (multiplications(p) >= 1e6 && s.batch == 1) return Method::kBlas;
  return multiplications(p) <= 128 * 128 * 128 ? Method::kTiles : Method::kBlas;
}

template <class T>
Method choose(const TriangularProblem<T>& p, const Setting& s) {
  const Index order = p.how.rightside ? p.n : p.m, columns = p.how.rightside ? p.m : p.n;
  if (order <= 32 && columns < 3 * s.width && s.fills_lanes(order)) return Method::kLanes;
  return order <= kLargestTiled ? Method::kTiles : Method::kBlas;
}

template <class T>
Method choose(const CholeskyProblem<T>& p, const Setting& s) {
  if (s.lanes_hold(elements(p)) && s.fills_lanes(p.n)) return Method::kLanes;
  return p.n <= kLargestTiled ? Method::kTiles : Method::kBlas;
}

template <class T>
Method choose(const LuProblem<T>& p, const Setting& s) {
  if (s.lanes_hold(elements(p)) && s.fills_lanes(p.n)) return Method::kLanes;
  return p.n <= kLargestTiled ? Method::kTiles : Method::kBlas;
}

}  // namespace

template <class Problem>
Failure schedule(const Problem& p, Index batch) {
  const InstructionSet& isa = chosen_instruction_set();
  if (batch == 0 || p.n == 0) return {};
  const Setting setting{batch, isa.vector_bytes, isa.vector_bytes / element_size(p)};
  const double work = multiplications(p);
  if (setting.wants_blas_threads(work)) return to_failure(blas::run(p, 0, batch));

  const Method method = choose(p, setting);
  Kernel<Problem> kernel = blas::run;
  if (method == Method::kLanes) kernel = std::get<Kernel<Problem>>(*isa.lanes);
  if (method == Method::kTiles) kernel = std::get<Kernel<Problem>>(*isa.tiles);
  const Index cost = std::min(elements(p) + work / 8, 1e12);
  return to_failure(parallel_min(batch, cost, method == Method::kLanes ? setting.width : 1,
                                 [&](Index begin, Index end) { return kernel(p, begin, end); }));
}

#define INSTANTIATE(T)                                           \
  template Failure schedule(const Product<T>&, Index);           \
  template Failure schedule(const TriangularProblem<T>&, Index); \
  template Failure schedule(const CholeskyProblem<T>&, Index);   \
  template Failure schedule(const LuProblem<T>&, Index);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace batched_linalg
