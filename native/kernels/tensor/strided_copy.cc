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

constexpr Index kVectorBytes = 16, kTileBytes = 16384;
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

// For words that the source holds backwards (-1), or at every other place (2).
template <Index kStep>
void gather_words(char* target, const char* source, Index, CopyAxis rows, CopyAxis columns) {
  // The last of every other word may end the array.
  const Index whole = (columns.length - (kStep == 2)) / 4 * 4;
  for (Index r = 0; r < rows.length; ++r) {
    char* to = target + r * rows.target;
    const char* from = source + r * rows.source;
#pragma GCC unroll 4
    for (Index c = 0; c < whole; c += 4) {
      if constexpr (kStep == 2) {
        const Words a = load(from + 8 * c), b = load(from + 8 * c + kVectorBytes);
        store(to + 4 * c, __builtin_shufflevector(a, b, 0, 2, 4, 6));
      } else {
        const Words a = load(from - 4 * (c + 3));
        store(to + 4 * c, __builtin_shufflevector(a, a, 3, 2, 1, 0));
      }
    }
    for (Index c = whole; c < columns.length; ++c) std::memcpy(to + 4 * c, from + 4 * kStep * c, 4);
  }
}

// Three planes of words, such as an image's colours, become pixels.
void interleave_three(char* target, const char* source, Index, CopyAxis rows, CopyAxis columns) {
  const Index whole = rows.length / 4 * 4;
  for (Index r = 0; r < whole; r += 4, target += 3 * kVectorBytes, source += kVectorBytes) {
    const Words a = load(source), b = load(source + columns.source);
    const Words c = load(source + 2 * columns.source);
    const Words ab = __builtin_shufflevector(a, b, 0, 2, 4, 6);
    const Words bc = __builtin_shufflevector(b, c, 1, 3, 5, 7);
    const Words ca = __builtin_shufflevector(c, a, 0, 2, 5, 7);
    store(target, __builtin_shufflevector(ab, ca, 0, 2, 4, 6));
    store(target + kVectorBytes, __builtin_shufflevector(bc, ab, 0, 2, 5, 7));
    store(target + 2 * kVectorBytes, __builtin_shufflevector(ca, bc, 1, 3, 5, 7));
  }
  copy_elements<4>(target, source, 4, {rows.length - whole, rows.target, rows.source}, columns);
}

template <Index kBytes>
CopyTile tile_copier(const CopyAxis& rows, const CopyAxis& columns) {
  if (kBytes == 4 && columns.length == 3 && columns.target == 4 && rows.source == 4 &&
      rows.target == 12) {
    return interleave_three;
  }
  if (columns.target != kBytes || columns.length * kBytes < kVectorBytes) {
    return copy_elements<kBytes>;
  }
  if (columns.source == 0) return fill_rows<kBytes>;
  if constexpr (kBytes == 4 || kBytes == 8) {
    if (rows.source == kBytes) return transpose<kBytes>;
  }
  if (kBytes == 4 && columns.source == -kBytes) return gather_words<-1>;
  if (kBytes == 4 && columns.source == 2 * kBytes) return gather_words<2>;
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

// A copy that is worked out once, to be made between any two places.
class Tiling {
 public:
  Tiling(Index element_bytes, std::vector<CopyAxis> axes)
      : bytes_(element_bytes), stacks_(std::move(axes)) {
    if (std::any_of(stacks_.begin(), stacks_.end(), [](auto& axis) { return axis.length <= 0; })) {
      return;
    }
    merge(stacks_);
    // A contiguous run counts as one element, and a long one is cut into tiles.
    bool is_long_run = false;
    if (!stacks_.empty() && stacks_.back().target == bytes_ && stacks_.back().source == bytes_) {
      is_long_run = stacks_.back().length * bytes_ > kTileBytes;
      if (!is_long_run) bytes_ *= take_last(stacks_).length;
    }
    columns_ = take_last(stacks_);
    rows_ = take_rows(stacks_, columns_, bytes_);
    const CopyTile copy_run = [](char* to, const char* from, Index size, CopyAxis, CopyAxis run) {
      std::memcpy(to, from, run.length * size);
    };
    copy_tile_ = is_long_run ? copy_run : tile_copier(bytes_, rows_, columns_);

    const bool is_transposed = rows_.source == bytes_ && std::abs(columns_.source) > bytes_;
    const Index most = pieces(is_long_run ? 4 * kTileBytes : kTileBytes, bytes_);
    const Index across_lines = 16 * pieces(most, 16 * std::min<Index>(rows_.length, 64));
    width_ = std::min(columns_.length, is_transposed ? across_lines : most);
    height_ = is_long_run ? 1 : std::min(rows_.length, 4 * pieces(most, 4 * width_));
    across_ = pieces(columns_.length, width_);
    down_ = pieces(rows_.length, height_);
    planes_ = take_last(stacks_);
    tiles_ = across_ * down_ * planes_.length;
    for (const CopyAxis& axis : stacks_) tiles_ *= axis.length;
  }

  void copy(char* target, const char* source) const {
    if (tiles_ == 1) return copy_tile_(target, source, bytes_, rows_, columns_);
    parallel_for(tiles_, pieces(width_ * height_ * bytes_, 4),
                 [&](Index begin, Index end) { copy_tiles(target, source, begin, end); });
  }

 private:
  void copy_tiles(char* target, const char* source, Index begin, Index end) const {
    Index column = begin % across_ * width_, row = begin / across_ % down_ * height_;
    Index plane = begin / across_ / down_ % planes_.length;
    for (Index stack = begin / across_ / down_ / planes_.length; begin < end; ++stack, plane = 0) {
      Index to = 0, from = 0, rest = stack;
      for (auto axis = stacks_.rbegin(); axis != stacks_.rend(); rest /= axis++->length) {
        to += rest % axis->length * axis->target;
        from += rest % axis->length * axis->source;
      }
      for (; begin < end && plane < planes_.length; ++begin) {
        copy_tile_(
            target + (to + plane * planes_.target + row * rows_.target + column * columns_.target),
            source +
                (from + plane * planes_.source + row * rows_.source + column * columns_.source),
            bytes_, {std::min(height_, rows_.length - row), rows_.target, rows_.source},
            {std::min(width_, columns_.length - column), columns_.target, columns_.source});
        if ((column += width_) < columns_.length) continue;
        column = 0;
        if ((row += height_) < rows_.length) continue;
        row = 0;
        ++plane;
      }
    }
  }

  Index bytes_;
  std::vector<CopyAxis> stacks_;
  CopyAxis planes_{}, rows_{}, columns_{};
  CopyTile copy_tile_ = nullptr;
  Index width_ = 0, height_ = 0, across_ = 0, down_ = 0, tiles_ = 0;
};

}  // namespace

void copy_strided(char* target, const char* source, Index bytes, std::vector<CopyAxis> axes) {
  Tiling(bytes, std::move(axes)).copy(target, source);
}

void copy_interleaved(Index bytes, std::vector<Copy> copies) {
  constexpr Index kSlabBytes = 32768, kFewestSlabs = 8;
  if (copies.empty()) return;
  const Index length = copies[0].axes[0].length;
  Index layer_bytes = 0;
  for (const Copy& copy : copies) {
    Index layer = bytes;
    for (size_t axis = 1; axis < copy.axes.size(); ++axis) layer *= copy.axes[axis].length;
    layer_bytes += layer;
  }
  // Each copy should have enough to do in a slab.
  const Index slab_bytes = std::max<Index>(kSlabBytes, 2048 * copies.size());
  const Index depth = std::max<Index>(1, slab_bytes / std::max<Index>(1, layer_bytes));
  const Index slabs = length / depth < kFewestSlabs ? 0 : length / depth;

  std::vector<Tiling> tilings;
  for (size_t i = 0; slabs > 0 && i < copies.size(); ++i) {
    copies[i].axes[0].length = depth;
    tilings.emplace_back(bytes, copies[i].axes);
  }
  const auto target_at = [](const Copy& c, Index at) { return c.target + at * c.axes[0].target; };
  const auto source_at = [](const Copy& c, Index at) { return c.source + at * c.axes[0].source; };
  parallel_for(slabs, depth * layer_bytes / 4, [&](Index begin, Index end) {
    for (Index at = begin * depth; at < end * depth; at += depth) {
      for (size_t i = 0; i < copies.size(); ++i) {
        tilings[i].copy(target_at(copies[i], at), source_at(copies[i], at));
      }
    }
  });
  const Index done = slabs * depth;
  if (done == length) return;
  const auto copy_rest = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      Copy& rest = copies[i];
      char* target = target_at(rest, done);
      const char* source = source_at(rest, done);
      rest.axes[0].length = length - done;
      copy_strided(target, source, bytes, std::move(rest.axes));
    }
  };
  // Threads share out copies that are too small to be divided, unless they share cache lines.
  const Index count = copies.size(), typical = (length - done) * layer_bytes / count / 4;
  const bool are_small = typical < 2 * kWorkPerThread && layer_bytes / count >= 4 * kLineBytes;
  are_small ? parallel_for(count, typical, copy_rest) : copy_rest(0, count);
}

}  // namespace kernels
