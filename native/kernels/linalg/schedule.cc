// The borders between the three methods. tools/borders.cc measures them.
#include "schedule.h"

#include <algorithm>

#include "blas.h"
#include "instruction_sets.h"
#include "parallel.h"

namespace batched_linalg {
namespace {

enum class Method { kLanes, kTiles, kHalfTiles, kBlas };

// What the choice of a method depends on, besides the problem's sizes.
struct Setting {
  Index batch;
  Index vector_bytes;
  Index width;  // Elements in a vector.
  bool has_half_tiles;

  // Lanes win while their scratch stays in the second-level cache, if the batch fills them.
  bool suits_lanes(Index elements, Index order) const {
    if (elements > 320 * 1024 / vector_bytes) return false;
    if (order > 32) return batch >= width * available_threads();
    return order <= 8 || 2 * batch > width;
  }
  // Only with AVX are the tiles known to keep up with the BLAS on large products and solves.
  bool is_avx() const { return vector_bytes >= 32; }
  bool is_avx512() const { return vector_bytes == 64; }
  // Only the BLAS can put several threads on one matrix.
  bool leaves_threads_idle() const { return 2 * batch <= available_threads(); }
};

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
  return (p.how.rightside ? p.n * p.n : p.m * p.m) + p.m * p.n;
}
template <class T>
Index elements(const CholeskyProblem<T>& p) {
  return p.n * p.n * (p.invert ? 2 : 1);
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
  const Index order = std::max({p.m, p.n, p.k});
  if (s.has_half_tiles && p.n < s.width && 2 * p.n >= s.width && order > 4 && order <= 32)
    return Method::kHalfTiles;
  if (p.n < s.width) return s.suits_lanes(elements(p), order) ? Method::kLanes : Method::kBlas;
  if (order <= 4) return Method::kLanes;
  // The BLAS computes only half of it.
  if (p.is_symmetric() && p.beta == 0 && std::min(p.n, p.k) > 128) return Method::kBlas;
  // The tiles read A where it lies, which stays quick for longest along its rows.
  double side = !p.transpose_a && (sizeof(T) == 4 || s.is_avx512()) ? 512 : 256;
  if (!s.is_avx()) side = 96;
  if (s.leaves_threads_idle()) side = 64;
  return multiplications(p) <= side * side * side ? Method::kTiles : Method::kBlas;
}

template <class T>
Method choose(const TriangularProblem<T>& p, const Setting& s) {
  const Index order = p.how.rightside ? p.n : p.m, columns = p.how.rightside ? p.m : p.n;
  // Long rows of B fill the tiles' vectors with no transposition.
  const bool long_rows = !p.how.rightside && columns >= 64;
  if (!long_rows && s.suits_lanes(elements(p), order)) return Method::kLanes;
  if (s.leaves_threads_idle() && order * columns >= 64 * 64) return Method::kBlas;
  return order <= (s.is_avx512() ? 1024 : s.is_avx() ? 384 : 128) ? Method::kTiles : Method::kBlas;
}

// The factorisations. LAPACK's threads make up for its slower code only on large matrices.
template <class Problem>
Method choose(const Problem& p, const Setting& s) {
  if (s.suits_lanes(elements(p), p.n)) return Method::kLanes;
  if (s.leaves_threads_idle() && multiplications(p) * available_threads() / s.batch >= 4e8) {
    return Method::kBlas;
  }
  return p.n <= 2048 ? Method::kTiles : Method::kBlas;
}

}  // namespace

template <class Problem>
Failure schedule(const Problem& p, Index batch) {
  const InstructionSet& isa = chosen_instruction_set();
  if (batch == 0 || p.n == 0) return {};
  const Setting setting{batch, isa.vector_bytes, isa.vector_bytes / element_size(p),
                        isa.half_tiles != nullptr};
  const Method method = choose(p, setting);
  if (method == Method::kBlas && setting.leaves_threads_idle()) {
    return to_failure(blas::run(p, 0, batch));
  }
  Kernel<Problem> kernel = blas::run;
  if (method == Method::kLanes) kernel = std::get<Kernel<Problem>>(*isa.lanes);
  if (method == Method::kTiles) kernel = std::get<Kernel<Problem>>(*isa.tiles);
  if (method == Method::kHalfTiles) kernel = std::get<Kernel<Problem>>(*isa.half_tiles);
  const Index cost = std::min(elements(p) + multiplications(p) / 8, 1e12);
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
