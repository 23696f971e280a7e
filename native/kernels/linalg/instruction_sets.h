// The vector kernels in simd/ are compiled once for each instruction set, into its own namespace.
#pragma once

#include <tuple>

#include "problems.h"

namespace batched_linalg {

template <class T>
using KernelsFor = std::tuple<Kernel<Product<T>>, Kernel<TriangularProblem<T>>,
                              Kernel<CholeskyProblem<T>>, Kernel<LuProblem<T>>>;
using Kernels = decltype(std::tuple_cat(KernelsFor<float>(), KernelsFor<double>()));

struct InstructionSet {
  Index vector_bytes;
  const Kernels* lanes;                 // One matrix in each lane of a vector.
  const Kernels* tiles;                 // One matrix at a time, in tiles that fill the registers.
  const Kernels* half_tiles = nullptr;  // The same with vectors half as long, for short rows.
};

const InstructionSet& chosen_instruction_set();

}  // namespace batched_linalg
