#include "tensor/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/parallel.h"

namespace kernels {
namespace {

// Narrow rows are taken several at a time, as one row of about this width.
constexpr Index kWideRow = 128;
// With fewer independent tiles than this, columns are cut into pieces for the threads to share.
constexpr Index kEnoughTiles = 32, kEnoughShortTiles = 8;
constexpr Index kValuesInPiece = 32768, kRowsInPiece = 128;

Index pieces_of(Index length, Index piece) { return (length + piece - 1) / piece; }

template <class A>
A neutral(Fold fold) {
  using Limits = std::numeric_limits<A>;
  if (fold == Fold::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (fold == Fold::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return fold == Fold::kProduct;
}

template <class A>
struct Sink {
  void take(Index first, Index count, A* totals) const {
    if (finish.divisor != 1 && std::is_same_v<A, double> && target.type == Element::kFloat32) {
      // The inverse's error is lost in rounding, and division would outlast a short sum.
      const A inverse = 1 / A(finish.divisor);
      for (Index i = 0; i < count; ++i) totals[i] *= inverse;
    } else if (finish.divisor != 1) {
      for (Index i = 0; i < count; ++i) totals[i] /= A(finish.divisor);
    }
    if (finish.takes_root) {
      for (Index i = 0; i < count; ++i) totals[i] = A(std::sqrt(totals[i]));
    }
    target.store(first, count, totals);
  }

  Target target;
  Finish finish = {};
};

template <class T>
void fold_rows(Fold fold, Index rows, Index length, const T* in, Total<T>* totals) {
  dispatch([&](auto isa) { Folds<isa, T>::rows(fold, rows, length, in, totals); });
}

template <class T>
void fold_columns(Fold fold, Index rows, Index length, const T* in, Total<T>* totals,
                  Total<T>* errors) {
  dispatch([&](auto isa) { Folds<isa, T>::columns(fold, rows, length, in, totals, errors); });
}

template <class A>
Source<A> source_of(const A* values, const Index& size) {
  const Lengths shape{&size, 1};
  return Source<A>({identity(), kElementOf<A>, shape, {{values, kElementOf<A>, shape}}});
}

template <class T>
void fold_short_rows(Fold fold, const Source<T>& source, Lines lines, const Sink<Total<T>>& sink) {
  const Index granule = kBlock / lines.length, step = source.is_plain() ? kBlock : granule;
  parallel_for(lines.outer, lines.length * source.cost(), granule, [&](Index begin, Index end) {
    alignas(64) T room[kBlock];
    Total<T> totals[kBlock];
    for (Index first = begin, held = 0; first < end; first += step) {
      const Index rows = std::min(step, end - first);
      const T* values = source.read(first * lines.length, rows * lines.length, room);
      fold_rows(fold, rows, lines.length, values, totals + held);
      held += rows;
      if (held + step <= kBlock && first + rows < end) continue;
      sink.take(first + rows - held, held, totals);
      held = 0;
    }
  });
}

// One total for each block of each row.
template <class T>
void fold_blocks(Fold fold, const Source<T>& source, Lines lines, Total<T>* totals) {
  const Index blocks = pieces_of(lines.length, kBlock);
  const Index cost = lines.length / blocks * source.cost();
  parallel_for(lines.outer * blocks, cost, [&](Index begin, Index end) {
    alignas(64) T room[kBlock];
    for (Index item = begin, run; item < end; item += run) {
      const Index start = item % blocks * kBlock, count = std::min(kBlock, lines.length - start);
      run = source.is_plain() ? std::min(end - item, (lines.length - start) / count) : 1;
      const T* values = source.read(item / blocks * lines.length + start, run * count, room);
      fold_rows(fold, run, count, values, totals + item);
    }
  });
}

// Folds `rows` rows of `width` values, which are `stride` apart, into `totals`.
template <class T>
void fold_tile(Fold fold, const Source<T>& source, Index first, Index rows, Index width,
               Index stride, Total<T>* totals) {
  using A = Total<T>;
  const Index joined =
      width == stride ? std::max<Index>(1, std::min(kWideRow / width, rows / 8)) : 1;
  const Index span = joined * width;
  alignas(64) T room[kBlock];
  alignas(64) A errors[kBlock];
  std::fill_n(totals, span, neutral<A>(fold));
  constexpr bool kHasErrors = std::is_same_v<T, double>;
  if (kHasErrors || joined > 1) std::fill_n(errors, span, 0);

  const Index step = width == stride ? kBlock / span * joined : 1;
  Index row = 0;
  const auto for_fours = [&](const auto& take) {
    for (; row + 4 * joined <= rows; row += 4 * joined) {
      alignas(64) T rooms[4][kBlock];
      const T* four[4];
      for (int k = 0; k < 4; ++k)
        four[k] = source.read(first + (row + k * joined) * stride, span, rooms[k]);
      dispatch([&](auto isa) { take(Folds<isa, T>(), four); });
    }
  };
  if (std::is_same_v<T, float> && fold == Fold::kQuickSum) {
    for_fours([&](auto folds, auto& four) { folds.add_four_rows(span, four, totals, errors); });
  } else if ((fold == Fold::kMax || fold == Fold::kMin) && rows >= 4 * joined) {
    std::fill_n(room, span, neutral<T>(fold));
    for_fours([&](auto folds, auto& four) { folds.choose_of_four_rows(fold, span, four, room); });
    std::copy_n(room, span, totals);
  }
  for (; row < rows; row += step) {
    const Index count = std::min(step, rows - row) * width;
    const T* values = source.read(first + row * stride, count, room);
    const Index spans = count == span ? 1 : count / span, left = count - spans * span;
    fold_columns(fold, spans, span, values, totals, errors);
    if (left > 0) fold_columns(fold, 1, left, values + spans * span, totals, errors);
  }
  if (joined > 1) fold_columns(fold, joined - 1, width, totals + width, totals, errors);
  if (!kHasErrors || (fold != Fold::kSum && fold != Fold::kQuickSum)) return;
  for (Index i = 0; i < width; ++i) {
    A error = 0;
    for (Index j = i; j < span; j += width) error += errors[j];
    if (error == error) totals[i] += error;
  }
}

// The same for kMax and kMin on wide rows, in the values' own type. A row may be taken twice.
template <class T>
void choose_in_tile(Fold fold, const Source<T>& source, Index first, Index rows, Index width,
                    Index stride, T* best) {
  std::fill_n(best, width, neutral<T>(fold));
  for (Index row = 0; row < rows; row += 4) {
    alignas(64) T rooms[4][kBlock];
    const T* four[4];
    for (int k = 0; k < 4; ++k) {
      four[k] = row + k < rows ? source.read(first + (row + k) * stride, width, rooms[k]) : four[0];
    }
    dispatch([&](auto isa) { Folds<isa, T>::choose_of_four_rows(fold, width, four, best); });
  }
}

// One total for each `piece` rows of each column.
template <class T>
void fold_pieces(Fold fold, const Source<T>& source, Lines lines, Index piece,
                 const Sink<Total<T>>& sink) {
  const Index tiles = pieces_of(lines.inner, kBlock), pieces = pieces_of(lines.length, piece);
  const Index items = lines.outer * pieces * tiles;
  parallel_for(items, source.size() / items * source.cost(), [&](Index begin, Index end) {
    alignas(64) Total<T> totals[kBlock];
    for (Index item = begin; item < end; ++item) {
      const Index slab = item / tiles, column = item % tiles * kBlock, row = slab % pieces * piece;
      const Index width = std::min(kBlock, lines.inner - column);
      const Index first = (slab / pieces * lines.length + row) * lines.inner + column;
      const Index rows = std::min(piece, lines.length - row), place = slab * lines.inner + column;
      if ((fold == Fold::kMax || fold == Fold::kMin) && lines.inner > kWideRow / 2) {
        alignas(64) T best[kBlock];
        choose_in_tile(fold, source, first, rows, width, lines.inner, best);
        sink.target.store(place, width, best);
      } else {
        fold_tile(fold, source, first, rows, width, lines.inner, totals);
        sink.take(place, width, totals);
      }
    }
  });
}

template <class T>
void fold_lines(Fold fold, const Source<T>& source, Lines lines, const Sink<Total<T>>& sink) {
  using A = Total<T>;
  Index piece = kBlock;
  if (lines.inner == 1) {
    if (lines.length <= piece) return fold_short_rows(fold, source, lines, sink);
  } else {
    const Index enough = lines.length < 2 * kRowsInPiece ? kEnoughShortTiles : kEnoughTiles;
    const bool is_cut = lines.outer * pieces_of(lines.inner, kBlock) < enough;
    piece = is_cut ? std::max(kRowsInPiece, kValuesInPiece / lines.inner) : lines.length;
    if (lines.length <= piece) return fold_pieces(fold, source, lines, piece, sink);
  }
  const Lines rest{lines.outer, pieces_of(lines.length, piece), lines.inner};
  const Index size = rest.outer * rest.length * rest.inner;
  Buffer buffer;
  A* totals = buffer.reserve<A>(size);
  lines.inner == 1 ? fold_blocks(fold, source, lines, totals)
                   : fold_pieces(fold, source, lines, piece, {{totals, kElementOf<A>}});
  fold_lines(fold, source_of(totals, size), rest, sink);
}

// Runs of neighbouring axes that are all folded or all kept, from the last.
struct Runs {
  Runs(Lengths shape, Lengths kept) {
    for (int place = 1; place <= shape.ndim; ++place) {
      if (shape.from_end(place) == 1) continue;
      const bool folds = kept.from_end(place) == 1;
      if (count == 0 || is_folded[count - 1] != folds) {
        is_folded[count] = folds;
        lengths[count++] = 1;
        folded += folds;
      }
      lengths[count - 1] *= shape.from_end(place);
    }
  }

  // The longest goes first, as it leaves the fewest totals.
  Lines take_longest() {
    int chosen = -1;
    for (int i = 0; i < count; ++i) {
      if (is_folded[i] && (chosen < 0 || lengths[i] > lengths[chosen])) chosen = i;
    }
    Lines lines{1, 1, 1};
    for (int i = 0; i < count; ++i) {
      (i < chosen ? lines.inner : i == chosen ? lines.length : lines.outer) *= lengths[i];
    }
    if (chosen >= 0) lengths[chosen] = 1;
    --folded;
    return lines;
  }

  int count = 0, folded = 0;
  Index lengths[kMostAxes];
  bool is_folded[kMostAxes];
};

template <class T>
void fold_runs(Fold fold, const Source<T>& source, Runs& runs, const Sink<Total<T>>& sink) {
  using A = Total<T>;
  const Lines lines = runs.take_longest();
  if (runs.folded <= 0) return fold_lines(fold, source, lines, sink);
  const Index size = lines.outer * lines.inner;
  Buffer buffer;
  A* totals = buffer.reserve<A>(size);
  fold_lines(fold, source, lines, {{totals, kElementOf<A>}});
  fold_runs(fold, source_of(totals, size), runs, sink);
}

template <class A>
void fold_nothing(Fold fold, Index results, Sink<A> sink) {
  if (std::is_integral_v<A>) sink.finish.divisor = 1;
  for (Index i = 0; i < results; ++i) {
    A total = neutral<A>(fold);
    sink.take(i, 1, &total);
  }
}

template <class T>
Index find(Index length, const T* in, T value) {
  return dispatch([&](auto isa) { return Folds<isa, T>::find(length, in, value); });
}

template <class T>
void locate_in_short_rows(Fold fold, const Source<T>& source, Lines lines, Index* places) {
  const Index step = kBlock / lines.length;
  parallel_for(lines.outer, 2 * lines.length, step, [&](Index begin, Index end) {
    alignas(64) T room[kBlock];
    Total<T> best[kBlock];
    for (Index first = begin; first < end; first += step) {
      const Index rows = std::min(step, end - first);
      const T* values = source.read(first * lines.length, rows * lines.length, room);
      fold_rows(fold, rows, lines.length, values, best);
      for (Index i = 0; i < rows; ++i) {
        places[first + i] = find(lines.length, values + i * lines.length, T(best[i]));
      }
    }
  });
}

template <class T>
void locate_in_long_rows(Fold fold, const Source<T>& source, Lines lines, Index* places) {
  const Index blocks = pieces_of(lines.length, kBlock);
  Buffer buffer;
  Total<T>* extremes = buffer.reserve<Total<T>>(lines.outer * blocks);
  fold_blocks(fold, source, lines, extremes);
  parallel_for(lines.outer, kBlock, [&](Index begin, Index end) {
    alignas(64) T room[kBlock];
    for (Index row = begin; row < end; ++row) {
      Total<T> best;
      fold_rows(fold, 1, blocks, extremes + row * blocks, &best);
      const Index start = find(blocks, extremes + row * blocks, best) * kBlock;
      const Index count = std::min(kBlock, lines.length - start);
      places[row] =
          start + find(count, source.read(row * lines.length + start, count, room), T(best));
    }
  });
}

// Calls body(slab, column, width) for tiles of neighbouring lines, in parallel.
template <class Body>
void for_tiles(Lines lines, const Body& body) {
  constexpr Index kTile = 256;
  const Index tiles = pieces_of(lines.inner, kTile);
  const Index cost = 2 * lines.length * std::min(kTile, lines.inner);
  parallel_for(lines.outer * tiles, cost, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      const Index column = item % tiles * kTile;
      body(item / tiles, column, std::min(kTile, lines.inner - column));
    }
  });
}

template <class T>
void locate_in_columns(Fold fold, const Source<T>& source, Lines lines, Index* places) {
  for_tiles(lines, [&](Index slab, Index column, Index width) {
    alignas(64) T room[kBlock], best[kBlock];
    alignas(64) typename Folds<Isa::baseline, T>::Place found[kBlock];
    std::fill_n(best, width, neutral<T>(fold));
    std::fill_n(found, width, 0);
    for (Index row = 0; row < lines.length; ++row) {
      const T* values =
          source.read((slab * lines.length + row) * lines.inner + column, width, room);
      dispatch([&](auto isa) { Folds<isa, T>::contest(fold, width, values, row, best, found); });
    }
    std::copy_n(found, width, places + slab * lines.inner + column);
  });
}

template <class T>
void accumulate_rows(const Source<T>& source, Lines lines, bool backwards, const Target& target) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
  const Index blocks = pieces_of(lines.length, kBlock);
  parallel_for(lines.outer, 4 * lines.length, [&](Index begin, Index end) {
    alignas(64) T room[kBlock];
    alignas(64) Total<T> sums[kBlock];
    for (Index row = begin; row < end; ++row) {
      Sum sum = 0;
      for (Index block = 0; block < blocks; ++block) {
        const Index start = (backwards ? blocks - 1 - block : block) * kBlock;
        const Index first = row * lines.length + start,
                    count = std::min(kBlock, lines.length - start);
        const T* values = source.read(first, count, room);
        if (backwards) {
          for (Index i = count - 1; i >= 0; --i) sums[i] = sum += values[i];
        } else {
          for (Index i = 0; i < count; ++i) sums[i] = sum += values[i];
        }
        target.store(first, count, sums);
      }
    }
  });
}

template <class T>
void accumulate_columns(const Source<T>& source, Lines lines, bool backwards,
                        const Target& target) {
  for_tiles(lines, [&](Index slab, Index column, Index width) {
    alignas(64) T room[kBlock];
    alignas(64) Total<T> sums[kBlock], errors[kBlock];
    std::fill_n(sums, width, 0);
    std::fill_n(errors, width, 0);
    for (Index step = 0; step < lines.length; ++step) {
      const Index row = backwards ? lines.length - 1 - step : step;
      const Index first = (slab * lines.length + row) * lines.inner + column;
      fold_columns(Fold::kSum, 1, width, source.read(first, width, room), sums, errors);
      target.store(first, width, sums);
    }
  });
}

}  // namespace

void reduce(Fold fold, const Expression& terms, Lengths kept, const Target& target, Finish finish) {
  in_working_type(terms.working, [&](auto zero) {
    using T = decltype(zero);
    const Sink<Total<T>> sink{target, finish};
    if (terms.shape.size() == 0) return fold_nothing(fold, kept.size(), sink);
    Runs runs(terms.shape, kept);
    fold_runs(fold, Source<T>(terms), runs, sink);
  });
}

void reduce_and_evaluate(Fold fold, const Expression& terms, Lengths kept, const Target& target,
                         const Expression& other, void* results) {
  in_working_type(terms.working, [&](auto zero) {
    using T = decltype(zero);
    const Source<T> companion(other);
    Source<T> source(terms);
    source.take_along(companion, static_cast<T*>(results));
    Runs runs(terms.shape, kept);
    fold_runs(fold, source, runs, {target});
  });
}

void locate(Fold fold, const Expression& values, Lines lines, Index* places) {
  in_working_type(values.working, [&](auto zero) {
    const Source<decltype(zero)> source(values);
    lines.inner > 1         ? locate_in_columns(fold, source, lines, places)
    : lines.length > kBlock ? locate_in_long_rows(fold, source, lines, places)
                            : locate_in_short_rows(fold, source, lines, places);
  });
}

void accumulate(const Expression& terms, Lines lines, bool backwards, const Target& target) {
  in_working_type(terms.working, [&](auto zero) {
    const Source<decltype(zero)> source(terms);
    lines.inner > 1 ? accumulate_columns(source, lines, backwards, target)
                    : accumulate_rows(source, lines, backwards, target);
  });
}

}  // namespace kernels
