// The method for middle sizes: one matrix at a time, with vectors along its rows.
#include "instruction_sets.h"
#include "tile_lu.h"
#include "tile_product.h"
#include "tile_triangular.h"

namespace batched_linalg::ISA {

extern constexpr Kernels kTileKernels{product<float>,   triangular<float>, cholesky<float>,
                                      lu<float>,        product<double>,   triangular<double>,
                                      cholesky<double>, lu<double>};

}  // namespace batched_linalg::ISA
