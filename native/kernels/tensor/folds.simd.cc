// These use the compiler's vectors, on which one formula serves integers, floats and lone values.
#include "tensor/folds.h"

#include <cstring>
#include <limits>

#include "runtime/prefetch.h"

namespace kernels {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class T>
constexpr Index kWidth = kVectorBytes / sizeof(T);
template <class T, Index width = kWidth<T>>
using Lanes [[gnu::vector_size(width * sizeof(T))]] = T;

template <class To, class From>
Lanes<To> load_as(const From* in) {
  Lanes<To> lanes;
#pragma GCC unroll 16
  for (Index i = 0; i < kWidth<To>; ++i) lanes[i] = To(in[i]);
  return lanes;
}

template <class V>
void store(void* out, V lanes) {
  std::memcpy(out, &lanes, sizeof lanes);
}

// Combines the lanes in halves.
template <class T, Index width, class Combine>
T across(Lanes<T, width> lanes, Combine combine) {
  if constexpr (width == 2) {
    return combine(lanes[0], lanes[1]);
  } else {
    Lanes<T, width / 2> halves[2];
    store(halves, lanes);
    return across<T, width / 2>(combine(halves[0], halves[1]), combine);
  }
}

constexpr auto kPlus = [](auto a, auto b) { return a + b; };

void add_widened(Lanes<double> (&totals)[2], Lanes<float> four) {
  Lanes<double> wide[2];
  store(wide, __builtin_convertvector(four, Lanes<double, kWidth<float>>));
  totals[0] += wide[0];
  totals[1] += wide[1];
}

// Whether `value` takes the place of `best`. Of equals, and of NaNs, the first stays.
template <Fold fold, class V>
auto beats(V value, V best) {
  return ((fold == Fold::kMax ? value <= best : value >= best) == 0) & (best == best);
}

template <Fold fold, class T>
struct Rule {
  static constexpr bool kIsChoice = fold == Fold::kMax || fold == Fold::kMin;
  static constexpr bool kIsCompensated = fold == Fold::kSum && std::is_same_v<T, double>;
  // Unsigned integers may overflow.
  using Wide = std::conditional_t<std::is_integral_v<T> && !kIsChoice, std::uint64_t, Total<T>>;
  using InRow = std::conditional_t<kIsChoice, T, Wide>;

  template <class V>
  static void combine(V& total, V& error, V value) {
    if constexpr (kIsCompensated) {
      const V sum = total + value, taken = sum - total;
      error += (total - (sum - taken)) + (value - taken);
      total = sum;
    } else if constexpr (fold == Fold::kSum || fold == Fold::kQuickSum) {
      total += value;
    } else if constexpr (fold == Fold::kProduct) {
      total *= value;
    } else {
      total =
          ((fold == Fold::kMax ? value > total : value < total) | (value != value)) ? value : total;
    }
  }

  static Total<T> row(Index length, const T* in) {
    constexpr bool kHasShortcut = kIsChoice ? std::is_floating_point_v<T> : fold == Fold::kQuickSum;
    if constexpr (kHasShortcut) {
      if (double total; length >= 4 * kWidth<T> && fold_ordinary_values(length, in, total))
        return total;
    }
    return careful_row(length, in);
  }

  // Takes four vectors at a time. Returns false if a NaN or an overflow may have misled it.
  static bool fold_ordinary_values(Index length, const T* in, double& total) {
    constexpr Index kStep = kWidth<T>;
    const auto better = [](auto a, auto b) { return (fold == Fold::kMax ? a > b : a < b) ? a : b; };
    Lanes<T> best = load_as<T>(in), sum = {};
    Lanes<double> totals[2] = {};
    const auto take = [&](const Lanes<T>(&v)[4]) {
      const Lanes<T> four = (v[0] + v[1]) + (v[2] + v[3]);
      if constexpr (kIsChoice) {
        best = better(best, better(better(v[0], v[1]), better(v[2], v[3])));
        sum += four;
      } else {
        add_widened(totals, four);
      }
    };
    Lanes<T> v[4];
    Index i = 0;
    for (; i + 4 * kStep <= length; i += 4 * kStep) {
#pragma GCC unroll 4
      for (Index k = 0; k < 4; ++k) {
        if (k * kVectorBytes % kLineBytes == 0) prefetch_ahead(in + i + k * kStep);
        v[k] = load_as<T>(in + i + k * kStep);
      }
      take(v);
    }
    // The last four overlap those before. A sum leaves out what it has seen.
    if (i < length) {
      Lanes<T> places;
#pragma GCC unroll 16
      for (Index k = 0; k < kStep; ++k) places[k] = k;
      const Index first = length - 4 * kStep;
#pragma GCC unroll 4
      for (Index k = 0; k < 4; ++k) {
        v[k] = load_as<T>(in + first + k * kStep);
        if (!kIsChoice) v[k] = places >= T(i - first - k * kStep) ? v[k] : Lanes<T>{};
      }
      take(v);
    }
    if constexpr (kIsChoice) {
      total = across<T, kStep>(best, better);
      return !__builtin_isnan(across<T, kStep>(sum, kPlus));
    }
    total = across<double, kWidth<double>>(totals[0] + totals[1], kPlus);
    return __builtin_isfinite(total);
  }

  static Total<T> careful_row(Index length, const T* in) {
    using V = Lanes<InRow>;
    constexpr Index kStep = kWidth<InRow>, kChains = 4;
    InRow total = in[0], error = 0;
    Index i = 1;
    if (length >= 2 * kStep) {
      V totals[kChains] = {load_as<InRow>(in)}, errors[kChains] = {};
      i = kStep;
      // Independent chains hide the latency of `combine`.
      if (length >= 2 * kChains * kStep) {
#pragma GCC unroll 4
        for (Index k = 1; k < kChains; ++k) totals[k] = load_as<InRow>(in + k * kStep);
        for (i = kChains * kStep; i + kChains * kStep <= length; i += kChains * kStep) {
#pragma GCC unroll 4
          for (Index k = 0; k < kChains; ++k) {
            if (k * kStep * sizeof(T) % kLineBytes == 0) prefetch_ahead(in + i + k * kStep);
            combine(totals[k], errors[k], load_as<InRow>(in + i + k * kStep));
          }
        }
#pragma GCC unroll 4
        for (Index k = 1; k < kChains; ++k) {
          combine(totals[0], errors[0], totals[k]);
          errors[0] += errors[k];
        }
      }
      for (; i + kStep <= length; i += kStep) combine(totals[0], errors[0], load_as<InRow>(in + i));
      InRow lanes[kStep], lane_errors[kStep];
      store(lanes, totals[0]);
      store(lane_errors, errors[0]);
#pragma GCC unroll 4
      for (Index half = kStep / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
        for (Index k = 0; k < half; ++k) {
          combine(lanes[k], lane_errors[k], lanes[k + half]);
          lane_errors[k] += lane_errors[k + half];
        }
      }
      total = lanes[0];
      error = lane_errors[0];
    }
    for (; i < length; ++i) combine(total, error, InRow(in[i]));
    return kIsCompensated && error == error ? total + error : total;
  }

  static void into_columns(Index length, const T* in, Total<T>* totals, Total<T>* errors) {
    Index i = 0;
    for (; i + kWidth<Wide> <= length; i += kWidth<Wide>) {
      prefetch_ahead(in + i);
      Lanes<Wide> total = load_as<Wide>(totals + i), error = {};
      if (kIsCompensated) error = load_as<Wide>(errors + i);
      combine(total, error, load_as<Wide>(in + i));
      store(totals + i, total);
      if (kIsCompensated) store(errors + i, error);
    }
    for (; i < length; ++i) {
      Wide total = totals[i], error = kIsCompensated ? errors[i] : 0;
      combine(total, error, Wide(in[i]));
      totals[i] = total;
      if (kIsCompensated) errors[i] = error;
    }
  }
};

template <class T, class Action>
void with_rule(Fold fold, Action action) {
  switch (fold) {
    case Fold::kSum:
      return action(Rule<Fold::kSum, T>());
    case Fold::kQuickSum:
      return action(Rule<std::is_same_v<T, float> ? Fold::kQuickSum : Fold::kSum, T>());
    case Fold::kProduct:
      return action(Rule<Fold::kProduct, T>());
    case Fold::kMax:
      return action(Rule<Fold::kMax, T>());
    case Fold::kMin:
      return action(Rule<Fold::kMin, T>());
  }
}

// Where rows are evenly spaced, as they are unless they had to be computed.
template <class T>
Index bytes_to_next_four(const T* const (&rows)[4]) {
  return 4 * Index(reinterpret_cast<std::uintptr_t>(rows[1]) -
                   reinterpret_cast<std::uintptr_t>(rows[0]));
}

template <class... T>
[[gnu::always_inline]] inline void prefetch_four(Index ahead, const T*... places) {
  (prefetch_ahead(places, ahead), ...);
}

// Goes as far as there are whole vectors, and returns where it stopped.
template <Fold fold, class T>
Index choose_vectors(Index length, const T* const (&rows)[4], T* best) {
  // Keeps `b` if either is NaN.
  const auto better = [](auto a, auto b) { return (fold == Fold::kMax ? a > b : a < b) ? a : b; };
  const T *first = rows[0], *second = rows[1], *third = rows[2], *fourth = rows[3];
  const Index ahead = bytes_to_next_four(rows);
  Index i = 0;
  for (; i + kWidth<T> <= length; i += kWidth<T>) {
    prefetch_four(ahead, first + i, second + i, third + i, fourth + i);
    const Lanes<T> a = load_as<T>(first + i), b = load_as<T>(second + i), c = load_as<T>(third + i),
                   d = load_as<T>(fourth + i);
    const auto has_nan = (a != a) | (b != b) | (c != c) | (d != d);
    const Lanes<T> chosen = better(better(better(d, c), better(b, a)), load_as<T>(best + i));
    store(best + i, has_nan ? Lanes<T>{} + std::numeric_limits<T>::quiet_NaN() : chosen);
  }
  return i;
}

template <Fold fold, class T>
void choose_of_four(Index length, const T* const (&rows)[4], T* best) {
  T unused;
  for (Index i = choose_vectors<fold>(length, rows, best); i < length; ++i) {
    for (const T* row : rows) Rule<fold, T>::combine(best[i], unused, row[i]);
  }
}

template <Fold fold, class T, class Place>
void hold_contest(Index length, const T* in, Place place, T* best, Place* places) {
  Index i = 0;
  for (; i + kWidth<T> <= length; i += kWidth<T>) {
    const Lanes<T> value = load_as<T>(in + i), holder = load_as<T>(best + i);
    const auto wins = beats<fold>(value, holder);
    store(best + i, wins ? value : holder);
    store(places + i, wins ? Lanes<Place>{} + place : load_as<Place>(places + i));
  }
  for (; i < length; ++i) {
    const bool wins = beats<fold>(in[i], best[i]);
    best[i] = wins ? in[i] : best[i];
    places[i] = wins ? place : places[i];
  }
}

}  // namespace

template <Isa isa, class T>
void Folds<isa, T>::rows(Fold fold, Index rows, Index length, const T* in, Total<T>* totals) {
  with_rule<T>(fold, [&](auto rule) {
    for (Index i = 0; i < rows; ++i) totals[i] = rule.row(length, in + i * length);
  });
}

template <Isa isa, class T>
void Folds<isa, T>::columns(Fold fold, Index rows, Index length, const T* in, Total<T>* totals,
                            Total<T>* errors) {
  with_rule<T>(fold, [&](auto rule) {
    for (Index i = 0; i < rows; ++i) rule.into_columns(length, in + i * length, totals, errors);
  });
}

template <Isa isa, class T>
void Folds<isa, T>::add_four_rows(Index length, const T* const (&rows)[4], Total<T>* totals,
                                  Total<T>* errors) {
  Index i = 0;
  if constexpr (std::is_same_v<T, float>) {
    const T *first = rows[0], *second = rows[1], *third = rows[2], *fourth = rows[3];
    const Index ahead = bytes_to_next_four(rows);
    for (; i + kWidth<T> <= length; i += kWidth<T>) {
      prefetch_four(ahead, first + i, second + i, third + i, fourth + i);
      Lanes<double> wide[2] = {load_as<double>(totals + i),
                               load_as<double>(totals + i + kWidth<double>)};
      add_widened(wide, (load_as<T>(first + i) + load_as<T>(second + i)) +
                            (load_as<T>(third + i) + load_as<T>(fourth + i)));
      store(totals + i, wide[0]);
      store(totals + i + kWidth<double>, wide[1]);
    }
  }
  for (const T* row : rows)
    Rule<Fold::kSum, T>::into_columns(length - i, row + i, totals + i, errors + i);
}

template <Isa isa, class T>
void Folds<isa, T>::choose_of_four_rows(Fold fold, Index length, const T* const (&rows)[4],
                                        T* best) {
  fold == Fold::kMax ? choose_of_four<Fold::kMax>(length, rows, best)
                     : choose_of_four<Fold::kMin>(length, rows, best);
}

template <Isa isa, class T>
Index Folds<isa, T>::find(Index length, const T* in, T value) {
  Index place = 0;
  if (value != value) {
    while (in[place] == in[place]) ++place;
    return place;
  }
  // Going backwards over all of them has no branch to mispredict.
  const Index whole = length - length % kWidth<T>;
  place = length;
  for (Index i = length - 1; i >= whole; --i) place = in[i] == value ? i : place;
  if (whole == 0) return place;
  Lanes<Place> starts = Lanes<Place>{} + Place(length), start = Lanes<Place>{} + Place(whole);
  for (Index i = whole - kWidth<T>; i >= 0; i -= kWidth<T>) {
    start -= Place(kWidth<T>);
    starts = load_as<T>(in + i) == value ? start : starts;
  }
#pragma GCC unroll 16
  for (Index k = 0; k < kWidth<T>; ++k) place = starts[k] + k < place ? starts[k] + k : place;
  return place;
}

template <Isa isa, class T>
void Folds<isa, T>::contest(Fold fold, Index length, const T* in, Place place, T* best,
                            Place* places) {
  fold == Fold::kMax ? hold_contest<Fold::kMax>(length, in, place, best, places)
                     : hold_contest<Fold::kMin>(length, in, place, best, places);
}

template struct Folds<Isa::ISA, float>;
template struct Folds<Isa::ISA, double>;
template struct Folds<Isa::ISA, std::int64_t>;

}  // namespace kernels
