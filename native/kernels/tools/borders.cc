// Times the three methods side by side on one thread, to set the borders in src/schedule.cc.
//
//   OMP_NUM_THREADS=1 borders float|double ROUTINE[,ROUTINE...] SIZE...
//
// Each line gives the milliseconds of lanes, tiles and the BLAS for about 2^20 elements.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "blas.h"
#include "instruction_sets.h"

using namespace batched_linalg;

namespace {

template <class Problem>
double milliseconds(Kernel<Problem> kernel, const Problem& problem, Index batch) {
  double best = 1e9, total = 0;
  for (int repeat = 0; repeat < 12 && total < 20; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    kernel(problem, 0, batch);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time.count());
    total += time.count();
  }
  return best;
}

template <class Problem>
void compare(const Problem& problem, Index batch, bool tiles_apply = true) {
  const InstructionSet& isa = chosen_instruction_set();
  const Kernel<Problem> kernels[] = {
      problem.n <= 128 ? std::get<Kernel<Problem>>(*isa.lanes) : nullptr,
      tiles_apply ? std::get<Kernel<Problem>>(*isa.tiles) : nullptr, blas::run};
  for (const auto kernel : kernels)
    kernel ? std::printf(" %8.2f", milliseconds(kernel, problem, batch)) : std::printf(" %8s", "-");
  std::printf("\n");
}

template <class T>
void measure(const std::string& routine, Index n) {
  const Index batch = std::max<Index>(1, (1 << 20) / (n * n)), size = n * n;
  std::minstd_rand random(0);
  std::vector<T> storage(3 * batch * size + 64);
  for (T& x : storage) x = T(random() % 2001) / 1000 - 1;
  T* a = storage.data() + (64 - reinterpret_cast<std::uintptr_t>(storage.data()) % 64) / sizeof(T);
  T *b = a + batch * size, *out = b + batch * size;
  for (Index i = 0; i < batch * n; ++i) a[i * n + i % n] = n;

  std::printf("%-10s %5td", routine.c_str(), n);
  if (routine.rfind("gemm", 0) == 0) {
    const bool transpose_a = routine == "gemm-tn", transpose_b = routine == "gemm-nt";
    compare(
        Product<T>{
            n, n, n, 1, {a, n, size}, transpose_a, {b, n, size}, transpose_b, 0, {out, n, size}},
        batch, Index(n * sizeof(T)) >= chosen_instruction_set().vector_bytes);
  } else if (routine.rfind("trsm", 0) == 0 || routine == "trmm") {
    const Triangular how{true, routine == "trsm-t", routine == "trsm-r"};
    compare(
        TriangularProblem<T>{routine != "trmm", n, routine == "trsm-1" ? 1 : n, 1, a, how, b, out},
        batch);
  } else if (routine == "potrf" || routine == "potri") {
    compare(CholeskyProblem<T>{routine == "potri", n, a, true, out}, batch);
  } else if (routine == "inverse") {
    compare(LuProblem<T>{n, b, out}, batch);
  } else if (routine == "solve-1") {
    compare(LuProblem<T>{n, b, out, false, nullptr, nullptr, a, 1}, batch);
  } else {
    std::printf(
        " is not one of gemm[-tn|-nt], trsm[-t|-r|-1], trmm, potrf, potri, inverse, solve-1\n");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return std::fprintf(stderr, "usage: borders float|double ROUTINES SIZE...\n"), 2;
  std::istringstream routines(argv[2]);
  for (std::string routine; std::getline(routines, routine, ',');)
    for (int i = 3; i < argc; ++i)
      (std::string(argv[1]) == "double" ? measure<double> : measure<float>)(routine,
                                                                            std::stol(argv[i]));
}
