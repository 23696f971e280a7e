#include "nn/column_sums.h"

#include <algorithm>

#include "runtime/buffer.h"
#include "simd/reduce.h"

namespace kernels {
using namespace ISA;

template <Isa isa, class T>
void ColumnSums<isa, T>::sum(Index rows, Index columns, const T* matrix, T* sums) {
  using V = Vec<T>;
  if (columns == 1 || rows == 0) {
    std::fill_n(sums, columns, T(sum_row<T>(rows, [](V value) { return value; }, matrix)));
    return;
  }
  // Sums of a few rows are summed in their turn, so the error grows with the logarithm.
  constexpr Index kBand = 32, kTile = 1024;
  const Index bands = (rows + kBand - 1) / kBand, tiles = (columns + kTile - 1) / kTile;
  Buffer buffer;
  T* partial = bands == 1 ? sums : buffer.reserve<T>(bands * columns);
  parallel_for(
      bands * tiles, least(rows, kBand) * least(columns, kTile), [&](Index begin, Index end) {
        for (Index item = begin; item < end; ++item) {
          const Index band = item / tiles, left = item % tiles * kTile;
          const Index width = least(kTile, columns - left);
          T* total = partial + band * columns + left;
          std::copy_n(matrix + band * kBand * columns + left, width, total);
          for (Index row = band * kBand + 1; row < least(rows, (band + 1) * kBand); ++row) {
            map_row(
                width, total, [](V a, V b) { return a + b; }, total, matrix + row * columns + left);
          }
        }
      });
  if (bands > 1) sum(bands, columns, partial, sums);
}

template struct ColumnSums<kIsa, float>;
template struct ColumnSums<kIsa, double>;

}  // namespace kernels
