#include "ops/checks/sparse.h"

#include "platform.h"

namespace extension::abi {

void tidy_if_csr(const Array& array) {
  constexpr int kCsr = 2, kStarts = 0, kColumns = 1;
  if (!array.chunk.object || array.storage != kCsr) return;
  Chunk& chunk = *array.chunk.object;
  if (chunk.index_types[kStarts] != Type::kInt64 || chunk.index_types[kColumns] != Type::kInt64) {
    return;
  }
  const Index rows = view_of(array.lengths).shape[0];
  std::int64_t& stored = chunk.index_lengths[kColumns].inside[0];
  if (stored > 0) {
    const Tensor values{{nullptr, 0}, chunk.values.data, array.type, stored};
    stored = chunk.value_lengths.inside[0] =
        sort_columns(rows, static_cast<std::int64_t*>(chunk.indices[kStarts].data),
                     static_cast<std::int64_t*>(chunk.indices[kColumns].data), values);
    return;
  }
  const Index count = rows + 1;
  if (chunk.indices.size() == 0) {
    chunk.indices =
        Vector<Allocation>::owning(std::vector(2, Allocation{nullptr, 0, {1, 0}, {-1, -1}}));
  }
  Allocation& starts = chunk.indices[kStarts];
  if (starts.bytes < count * sizeof stored) {
    if (starts.data) msvc::release(static_cast<void**>(starts.data)[-1]);
    // The engine frees it as `_aligned_malloc`'s, which is laid out as a large vector's memory is.
    const size_t large = Vector<std::int64_t>::kLargeBytes / sizeof stored;
    starts.data = Vector<std::int64_t>::owning(std::vector<std::int64_t>(count + large)).first;
    starts.bytes = count * sizeof stored;
  }
  std::fill_n(static_cast<std::int64_t*>(starts.data), count, 0);
  assign(chunk.index_lengths[kStarts], {count});
}

}  // namespace extension::abi
