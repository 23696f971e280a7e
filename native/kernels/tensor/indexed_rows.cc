#include "tensor/indexed_rows.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "runtime/parallel.h"

namespace kernels {
namespace {

// Gives `body` the size of a row, as a constant if it is that of one number.
template <class Body>
void with_row_bytes(Index bytes, const Body& body) {
  if (bytes == 4) return body(std::integral_constant<Index, 4>());
  if (bytes == 8) return body(std::integral_constant<Index, 8>());
  if (bytes == 1) return body(std::integral_constant<Index, 1>());
  body(bytes);
}

// Calls body(slab, first, last) for each slab of `length` rows that [begin, end) meets.
template <class Body>
void for_each_slab(Index begin, Index end, Index length, const Body& body) {
  for (Index slab = begin / length; slab * length < end; ++slab) {
    body(slab, std::max<Index>(begin - slab * length, 0), std::min(end - slab * length, length));
  }
}

// Calls visit(row of the table, row of the selection). Each thread owns a range of the table,
// which it gives to `prepare` first, so the order of visits to a row is fixed.
template <class Prepare, class Visit>
void for_each_target(const Selection& selection, const Prepare& prepare, const Visit& visit) {
  const Index count = selection.count(), length = selection.length;
  if (length == 0 || selection.inner == 0) return;
  const Index* indices = selection.indices.data();
  const Index cost = selection.inner * (1 + count / length);
  parallel_for(selection.outer * length, cost, [&](Index begin, Index end) {
    for_each_slab(begin, end, length, [=](Index slab, Index first, Index last) {
      prepare(slab * length + first, last - first);
      for (Index i = 0; i < count; ++i) {
        const Index row = indices[i];
        if (row >= first && row < last) visit(slab * length + row, slab * count + i);
      }
    });
  });
}

template <class T>
void add_row(T* sums, const T* terms, Index count) {
  typedef T Vector __attribute__((vector_size(16), aligned(sizeof(T)), may_alias));
  constexpr Index kWidth = sizeof(Vector) / sizeof(T);
  Index i = 0;
#pragma GCC unroll 4
  for (; i + kWidth <= count; i += kWidth) {
    *reinterpret_cast<Vector*>(sums + i) += *reinterpret_cast<const Vector*>(terms + i);
  }
  for (; i < count; ++i) sums[i] += terms[i];
}

}  // namespace

void gather_rows(const Selection& selection, Index element_bytes, const char* table,
                 char* selected) {
  const Index count = selection.count(), length = selection.length;
  if (selection.inner == 0) return;
  const Index* indices = selection.indices.data();
  parallel_for(selection.outer * count, selection.inner, [&](Index begin, Index end) {
    with_row_bytes(selection.inner * element_bytes, [&](auto bytes) {
      for_each_slab(begin, end, count, [=](Index slab, Index first, Index last) {
        char* to = selected + slab * count * bytes;
        const char* from = table + slab * length * bytes;
        for (Index i = first; i < last; ++i) {
          std::memcpy(to + i * bytes, from + indices[i] * bytes, bytes);
        }
      });
    });
  });
}

void scatter_rows(const Selection& selection, Index element_bytes, const char* selected,
                  char* table) {
  with_row_bytes(selection.inner * element_bytes, [&](auto bytes) {
    for_each_target(
        selection, [](Index, Index) {},
        [=](Index to, Index from) {
          std::memcpy(table + to * bytes, selected + from * bytes, bytes);
        });
  });
}

template <class T>
void add_rows(const Selection& selection, const T* selected, T* table, bool clears) {
  const Index inner = selection.inner;
  const auto clear = [=](Index first, Index rows) {
    if (clears) std::memset(table + first * inner, 0, rows * inner * sizeof(T));
  };
  if (inner == 1) {
    for_each_target(selection, clear, [=](Index to, Index from) { table[to] += selected[from]; });
  } else {
    for_each_target(selection, clear, [=](Index to, Index from) {
      add_row(table + to * inner, selected + from * inner, inner);
    });
  }
}

template void add_rows(const Selection&, const float*, float*, bool);
template void add_rows(const Selection&, const double*, double*, bool);
template void add_rows(const Selection&, const std::uint64_t*, std::uint64_t*, bool);

}  // namespace kernels
