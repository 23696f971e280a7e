// One large product, which the threads share in blocks. Unlike the BLAS, the tiles read A where it
// lies, and copy B only into the cache.
#pragma once

#include "problems.h"

namespace batched_linalg {

// How many columns of C the tiles compute at once.
template <class T>
Index strip_width();

// Returns false, having done nothing, for a product that does not suit this.
template <class T>
bool share_product(const Product<T>& p);

}  // namespace batched_linalg
