// The right-hand factor of many products, cut once into the strips that the kernels read.
#pragma once

#include <algorithm>

#include "linalg/shared_product.h"
#include "runtime/buffer.h"
#include "tensor/strided_copy.h"

namespace kernels {

template <class T>
class ReusedFactor {
 public:
  // `matrix` is packed, and is depth x columns, or the transpose of that. Too few `uses` do not
  // repay cutting it, and it must then outlive this.
  ReusedFactor(const T* matrix, Index depth, Index columns, bool is_transposed, Index uses)
      : matrix_(matrix), depth_(depth), strip_(columns), is_transposed_(is_transposed) {
    constexpr Index kFewestUses = 4, kSize = sizeof(T);
    if (uses < kFewestUses) return;
    strip_ = batched_linalg::strip_width<T>();
    strips_ = (columns + strip_ - 1) / strip_;
    const Index area = depth * strip_, whole = columns / strip_;
    const Index across = is_transposed ? depth : 1, down = is_transposed ? 1 : columns;
    T* cut = memory_.reserve<T>(strips_ * area);
    std::fill(cut + whole * area, cut + strips_ * area, T(0));
    const auto copy = [&](Index first, Index count, Index width) {
      copy_strided(reinterpret_cast<char*>(cut + first * area),
                   reinterpret_cast<const char*>(matrix + first * strip_ * across), kSize,
                   {{count, area * kSize, strip_ * across * kSize},
                    {depth, strip_ * kSize, down * kSize},
                    {width, kSize, across * kSize}});
    };
    copy(0, whole, strip_);
    copy(whole, 1, columns % strip_);
    matrix_ = cut;
    is_transposed_ = false;
  }

  // The length of a row of a result, which may end in padding.
  Index row_length() const { return strips_ * strip_; }

  void multiply(Index rows, const T* left, T* result) const {
    batched_linalg::gemm<T>(strips_, rows, strip_, depth_, 1, {left, depth_, 0}, false,
                            {matrix_, is_transposed_ ? depth_ : strip_, depth_ * strip_},
                            is_transposed_, 0, {result, row_length(), strip_});
  }

 private:
  Buffer memory_;
  const T* matrix_;
  Index depth_, strip_, strips_ = 1;
  bool is_transposed_;
};

}  // namespace kernels
