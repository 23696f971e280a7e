// Axes are merged where possible. The last two then form planes, which are copied in tiles.
#include "tensor/strided_copy.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "runtime/parallel.h"
#include "runtime/prefetch.h"

namespace kernels {
namespace {

constexpr Index kVectorBytes = 16, kLineBytes = 64, kTileBytes = 16384;
constexpr Index kShortAxis = 8;

using CopyTile = void (*)(char*, const char*, Index bytes, CopyAxis rows, CopyAxis columns);

// kBytes is 0 for elements of any size.
template <Index kBytes>
void copy_elements(char* target, const char* source, Index bytes, CopyAxis rows, CopyAxis columns) {
  if (columns.length < kShortAxis && rows.length > columns.length) std::swap(rows, columns);
  for (Index r = 0; r < rows.length; ++r) {
    char* to = target + r * rows.target;
    const char* from = source + r * rows.source;
#pragma GCC unroll 4
    for (Index c = 0; c < columns.length; ++c) {
      std::memcpy(to + c * columns.target, from + c * columns.source, kBytes ? kBytes : bytes);
    }
  }
}

// For elements of a cache line or more. The processor cannot foresee the jump to the next one.
void copy_runs(char* target, const char* source, Index bytes, CopyAxis rows, CopyAxis columns) {
  const Index lead = (kPrefetchBytes + bytes - 1) / bytes;
  for (Index r = 0; r < rows.length; ++r) {
    for (Index c = 0; c < columns.length; ++c) {
      char* to = target + r * rows.target + c * columns.target;
      const char* from = source + r * rows.source + c * columns.source;
      const auto copy_line = [&](Index at) {
        prefetch_ahead(from + at, lead * columns.source);
        prefetch_ahead(to + at, lead * columns.target);
        std::memcpy(to + at, from + at, kLineBytes);
      };
      for (Index at = 0; at < bytes - kLineBytes; at += kLineBytes) copy_line(at);
      copy_line(bytes - kLineBytes);
    }
  }
}

template <Index kBytes>
void fill_rows(char* target, const char* source, Index, CopyAxis rows, CopyAxis columns) {
  const Index row_bytes = columns.length * kBytes;
  for (Index r = 0; r < rows.length; ++r) {
    char pattern[kVectorBytes], *to = target + r * rows.target;
#pragma GCC unroll 16
    for (Index at = 0; at < kVectorBytes; at += kBytes) {
      std::memcpy(pattern + at, source + r * rows.source, kBytes);
    }
#pragma GCC unroll 4
    for (Index at = 0; at < row_bytes - kVectorBytes; at += kVectorBytes) {
      std::memcpy(to + at, pattern, kVectorBytes);
    }
    std::memcpy(to + row_bytes - kVectorBytes, pattern, kVectorBytes);
  }
}

using Words = std::uint32_t __attribute__((vector_size(kVectorBytes)));

Words load(const char* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}
void store(char* to, Words words) { std::memcpy(to, &words, sizeof words); }

// A square of one vector's width, of 4-byte or 8-byte elements.
template <Index kBytes>
[[gnu::always_inline]] inline void transpose_square(char* to, Index to_stride, const char* from,
                                                    Index from_stride) {
  const auto store_pairs = [&](char* first, Words a, Words b) {
    store(first, __builtin_shufflevector(a, b, 0, 1, 4, 5));
    store(first + to_stride, __builtin_shufflevector(a, b, 2, 3, 6, 7));
  };
  const Words a = load(from), b = load(from + from_stride);
  if constexpr (kBytes == 8) {
    store_pairs(to, a, b);
  } else {
    const Words c = load(from + 2 * from_stride), d = load(from + 3 * from_stride);
    store_pairs(to, __builtin_shufflevector(a, b, 0, 4, 1, 5),
                __builtin_shufflevector(c, d, 0, 4, 1, 5));
    store_pairs(to + 2 * to_stride, __builtin_shufflevector(a, b, 2, 6, 3, 7),
                __builtin_shufflevector(c, d, 2, 6, 3, 7));
  }
}

// Works in strips that are one cache line wide, so that each line is written at one go.
template <Index kBytes>
void transpose(char* target, const char* source, Index, CopyAxis rows, CopyAxis columns) {
  constexpr Index kSide = kVectorBytes / kBytes, kStrip = kLineBytes / kBytes;
  const Index height = rows.length / kSide * kSide, width = columns.length / kSide * kSide;
  for (Index strip = 0; strip < width; strip += kStrip) {
    for (Index r = 0; r < height; r += kSide) {
      for (Index c = strip; c < std::min(strip + kStrip, width); c += kSide) {
        transpose_square<kBytes>(target + r * rows.target + c * kBytes, rows.target,
                                 source + r * kBytes + c * columns.source, columns.source);
      }
    }
  }
  if (width < columns.length) {
    copy_elements<kBytes>(target + width * kBytes, source + width * columns.source, kBytes, rows,
                          {columns.length - width, kBytes, columns.source});
  }
  if (height < rows.length) {
    copy_elements<kBytes>(target + height * rows.target, source + height * kBytes, kBytes,
                          {rows.length - height, rows.target, kBytes},
                          {width, kBytes, columns.source});
  }
}

template <Index kBytes>
CopyTile tile_copier(const CopyAxis& rows, const CopyAxis& columns) {
  if (columns.target != kBytes || columns.length * kBytes < kVectorBytes) {
    return copy_elements<kBytes>;
  }
  if (columns.source == 0) return fill_rows<kBytes>;
  if constexpr (kBytes == 4 || kBytes == 8) {
    if (rows.source == kBytes) return transpose<kBytes>;
  }
  return copy_elements<kBytes>;
}

CopyTile tile_copier(Index bytes, const CopyAxis& rows, const CopyAxis& columns) {
  switch (bytes) {
    case 1:
      return tile_copier<1>(rows, columns);
    case 2:
      return tile_copier<2>(rows, columns);
    case 4:
      return tile_copier<4>(rows, columns);
    case 8:
      return tile_copier<8>(rows, columns);
    case 12:
      return copy_elements<12>;
    case 16:
      return tile_copier<16>(rows, columns);
    case 32:
      return copy_elements<32>;
    default:
      return bytes < kLineBytes ? copy_elements<0> : copy_runs;
  }
}

// Leaves the fewest axes, in the target's order.
void merge(std::vector<CopyAxis>& axes) {
  axes.erase(std::remove_if(axes.begin(), axes.end(), [](auto& axis) { return axis.length == 1; }),
             axes.end());
  std::sort(axes.begin(), axes.end(),
            [](auto& a, auto& b) { return std::abs(a.target) > std::abs(b.target); });
  for (size_t i = axes.size(); i-- > 1;) {
    const CopyAxis outer = axes[i - 1], inner = axes[i];
    if (outer.target != inner.target * inner.length) continue;
    if (outer.source != inner.source * inner.length) continue;
    axes[i].length *= outer.length;
    axes.erase(axes.begin() + i - 1);
  }
}

CopyAxis take_last(std::vector<CopyAxis>& axes) {
  if (axes.empty()) return {1, 0, 0};
  const CopyAxis last = axes.back();
  axes.pop_back();
  return last;
}

// Takes the axis along which the source is contiguous, if the columns do not read it in order.
CopyAxis take_rows(std::vector<CopyAxis>& axes, const CopyAxis& columns, Index bytes) {
  const auto found =
      std::find_if(axes.begin(), axes.end(), [&](auto& axis) { return axis.source == bytes; });
  if (found != axes.end() && std::abs(columns.source) > bytes && bytes < kLineBytes) {
    std::rotate(found, found + 1, axes.end());
  }
  return take_last(axes);
}

Index pieces(Index length, Index piece) { return (length + piece - 1) / piece; }

}  // namespace

void copy_strided(char* target, const char* source, Index bytes, std::vector<CopyAxis> axes) {
  if (std::any_of(axes.begin(), axes.end(), [](auto& axis) { return axis.length <= 0; })) return;
  merge(axes);
  // A contiguous run counts as one element, and a long one is cut into tiles.
  bool is_long_run = false;
  if (!axes.empty() && axes.back().target == bytes && axes.back().source == bytes) {
    is_long_run = axes.back().length * bytes > kTileBytes;
    if (!is_long_run) bytes *= take_last(axes).length;
  }
  const CopyAxis columns = take_last(axes), rows = take_rows(axes, columns, bytes);
  const CopyTile copy_run = [](char* to, const char* from, Index size, CopyAxis, CopyAxis run) {
    std::memcpy(to, from, run.length * size);
  };
  const CopyTile copy_tile = is_long_run ? copy_run : tile_copier(bytes, rows, columns);

  const bool is_transposed = rows.source == bytes && std::abs(columns.source) > bytes;
  const Index most = pieces(is_long_run ? 4 * kTileBytes : kTileBytes, bytes);
  const Index across_lines = 16 * pieces(most, 16 * std::min<Index>(rows.length, 64));
  const Index width = std::min(columns.length, is_transposed ? across_lines : most);
  const Index height = is_long_run ? 1 : std::min(rows.length, 4 * pieces(most, 4 * width));
  const Index across = pieces(columns.length, width), down = pieces(rows.length, height);
  const CopyAxis planes = take_last(axes);
  Index count = across * down * planes.length;
  for (const CopyAxis& axis : axes) count *= axis.length;

  parallel_for(count, pieces(width * height * bytes, 4), [&](Index begin, Index end) {
    Index column = begin % across * width, row = begin / across % down * height;
    Index plane = begin / across / down % planes.length;
    for (Index stack = begin / across / down / planes.length; begin < end; ++stack, plane = 0) {
      Index to = 0, from = 0, rest = stack;
      for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis++->length) {
        to += rest % axis->length * axis->target;
        from += rest % axis->length * axis->source;
      }
      for (; begin < end && plane < planes.length; ++begin) {
        copy_tile(
            target + (to + plane * planes.target + row * rows.target + column * columns.target),
            source + (from + plane * planes.source + row * rows.source + column * columns.source),
            bytes, {std::min(height, rows.length - row), rows.target, rows.source},
            {std::min(width, columns.length - column), columns.target, columns.source});
        if ((column += width) < columns.length) continue;
        column = 0;
        if ((row += height) < rows.length) continue;
        row = 0;
        ++plane;
      }
    }
  });
}

}  // namespace kernels
