// The method for large matrices: one BLAS or LAPACK call for each.
#pragma once

#include "problems.h"

namespace batched_linalg::blas {

template <class T>
Index run(const Product<T>& p, Index begin, Index end);
template <class T>
Index run(const TriangularProblem<T>& p, Index begin, Index end);
template <class T>
Index run(const CholeskyProblem<T>& p, Index begin, Index end);
template <class T>
Index run(const LuProblem<T>& p, Index begin, Index end);

}  // namespace batched_linalg::blas
