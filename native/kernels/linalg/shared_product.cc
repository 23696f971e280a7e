#include "shared_product.h"

#include <algorithm>

#include "instruction_sets.h"
#include "parallel.h"
#include "runtime/buffer.h"
#include "tensor/strided_copy.h"

namespace batched_linalg {
namespace {

// So many rows of A stay in the second-level cache, beside a strip of B.
constexpr Index kMostRows = 264;
// A multiple of every tile's height.
constexpr Index kRowGranule = 12;
// A narrower product does not repay transposing A.
constexpr Index kColumnsToTranspose = 64;

Index pieces(Index length, Index piece) { return (length + piece - 1) / piece; }

template <class T>
void multiply_blocks(const Product<T>& p, Index width) {
  const auto multiply = std::get<Kernel<Product<T>>>(*chosen_instruction_set().tiles);
  // The last strip takes what is left, which must fill a vector.
  const Index strip = strip_width<T>(), strips = (p.n - width) / strip + 1;
  const Index bands = std::max(pieces(p.m, kMostRows), pieces(2 * available_threads(), strips));
  const Index rows = std::min(p.m, pieces(p.m, bands * kRowGranule) * kRowGranule);
  const Index cost = strip * p.k * (rows / 8 + 1);
  parallel_for(pieces(p.m, rows) * strips, cost, [&](Index begin, Index end) {
    while (begin < end) {
      const Index top = begin / strips * rows, left = begin % strips * strip;
      begin = std::min(end, (begin / strips + 1) * strips);
      Product<T> block = p;
      block.m = std::min(rows, p.m - top);
      block.n = (begin % strips == 0 ? p.n : begin % strips * strip) - left;
      block.a.data += top * p.a.ld;
      block.b.data += p.transpose_b ? left * p.b.ld : left;
      block.c.data += top * p.c.ld + left;
      block.a.stride = block.b.stride = block.c.stride = 0;
      multiply(block, 0, 1);
    }
  });
}

}  // namespace

template <class T>
Index strip_width() {
  const Index bytes = chosen_instruction_set().vector_bytes;
  return strip_vectors(bytes) * bytes / sizeof(T);
}

template <class T>
bool share_product(const Product<T>& p) {
  const Index bytes = chosen_instruction_set().vector_bytes, width = bytes / sizeof(T);
  // Only with AVX are the tiles known to keep up with the BLAS.
  if (bytes < 32 || p.n < (p.transpose_a ? kColumnsToTranspose : width) || p.is_symmetric() ||
      double(p.m) * p.n * p.k <= 64 * 64 * 64) {
    return false;
  }
  Product<T> plain = p;
  kernels::Buffer transposed;
  if (p.transpose_a) {
    constexpr Index kSize = sizeof(T);
    T* rows = transposed.reserve<T>(p.m * p.k);
    kernels::copy_strided(reinterpret_cast<char*>(rows), reinterpret_cast<const char*>(p.a.data),
                          kSize, {{p.m, p.k * kSize, kSize}, {p.k, kSize, p.a.ld * kSize}});
    plain.a = {rows, p.k, 0};
    plain.transpose_a = false;
  }
  multiply_blocks(plain, width);
  return true;
}

template Index strip_width<float>();
template Index strip_width<double>();
template bool share_product(const Product<float>&);
template bool share_product(const Product<double>&);

}  // namespace batched_linalg
