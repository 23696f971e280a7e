#include "tensor/order.h"

#include <algorithm>
#include <limits>

namespace kernels {
namespace {

// 32 bits of a key, above its place.
using Item = std::uint64_t;

constexpr Index kFewItems = 96;

// Counts the keys below each one, which takes no branches. Returns `spare`.
Item* sort_few(Index count, const Item* items, Item* spare) {
  constexpr Index kLanes = 4;
  using Lanes [[gnu::vector_size(4 * kLanes)]] = std::int32_t;
  const auto signed_key = [](Item item) { return std::int32_t(item >> 32 ^ 0x80000000); };
  Lanes keys[kFewItems / kLanes];
  const Index groups = (count + kLanes - 1) / kLanes;
  keys[groups - 1] = Lanes{} + std::numeric_limits<std::int32_t>::max();
  for (Index i = 0; i < count; ++i) keys[i / kLanes][i % kLanes] = signed_key(items[i]);
  std::uint8_t ties[kFewItems] = {};
  for (Index i = 0; i < count; ++i) {
    Lanes below = {};
    for (Index group = 0; group < groups; ++group) below -= keys[group] < signed_key(items[i]);
    const int rank = below[0] + below[1] + below[2] + below[3];
    spare[rank + ties[rank]++] = items[i];
  }
  return spare;
}

// A radix sort by the keys' bytes. Returns whichever array holds the result.
Item* sort_items(Index count, Item* items, Item* spare) {
  if (count <= kFewItems) return sort_few(count, items, spare);
  constexpr int kDigits = 4, kValues = 256;
  const auto digit = [](Item item, int which) { return std::uint8_t(item >> (32 + 8 * which)); };
  std::uint32_t starts[kValues][kDigits] = {};
  for (Index i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (int which = 0; which < kDigits; ++which) ++starts[digit(items[i], which)][which];
  }
  bool varies[kDigits];
  for (int which = 0; which < kDigits; ++which) {
    varies[which] = starts[digit(items[0], which)][which] != count;
  }
  std::uint32_t totals[kDigits] = {};
  for (auto& counts : starts) {
    for (int which = 0; which < kDigits; ++which) {
      totals[which] += counts[which];
      counts[which] = totals[which] - counts[which];
    }
  }
#pragma GCC unroll 4
  for (int which = 0; which < kDigits; ++which) {
    if (!varies[which]) continue;
    for (Index i = 0; i < count; ++i) spare[starts[digit(items[i], which)][which]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

}  // namespace

template <class Key>
Sorter<Key>::Sorter(Index length) : length_(length) {
  items_ = static_cast<Item*>(memory_.reserve(length * (2 * sizeof(Item) + sizeof(Key) + 4)));
  spare_ = items_ + length;
  keys_ = reinterpret_cast<Key*>(spare_ + length);
  places_ = reinterpret_cast<std::uint32_t*>(keys_ + length);
}

template <class Key>
const std::uint32_t* Sorter<Key>::smallest(Index count) {
  constexpr Index kLongestList = 64;
  count <= kLongestList && count * 8 <= length_ ? select(count) : sort();
  return places_;
}

// Keeps a sorted list of the smallest so far, which few of the later keys enter.
template <class Key>
void Sorter<Key>::select(Index count) {
  const Key* keys = keys_;
  Item* list = items_;
  const auto insert = [&](Index place, Index slot) {
    for (; slot > 0 && list[slot - 1] > keys[place]; --slot) {
      list[slot] = list[slot - 1];
      places_[slot] = places_[slot - 1];
    }
    list[slot] = keys[place];
    places_[slot] = place;
  };
  for (Index i = 0; i < count; ++i) insert(i, i);
  for (Index i = count, end = length_; i < end; ++i) {
    i = std::find_if(keys + i, keys + end,
                     [limit = Key(list[count - 1])](Key key) { return key < limit; }) -
        keys;
    if (i < end) insert(i, count - 1);
  }
}

template <class Key>
void Sorter<Key>::sort() {
  constexpr int kLowBits = 8 * sizeof(Key) - 32;
  const Index length = length_;
  for (Index i = 0; i < length; ++i) items_[i] = Item(keys_[i] >> kLowBits) << 32 | i;
  Item* sorted = sort_items(length, items_, spare_);
  std::copy_n(sorted, length, places_);
  if (kLowBits == 0) return;

  // The lower halves of long keys decide among those whose upper halves agree.
  Item* spare = sorted == items_ ? spare_ : items_;
  for (Index begin = 0, end; begin < length; begin = end) {
    for (end = begin + 1; end < length && sorted[end] >> 32 == sorted[begin] >> 32;) ++end;
    if (end - begin == 1) continue;
    for (Index i = begin; i < end; ++i) sorted[i] = Item(keys_[places_[i]]) << 32 | places_[i];
    std::copy_n(sort_items(end - begin, sorted + begin, spare), end - begin, places_ + begin);
  }
}

template class Sorter<std::uint32_t>;
template class Sorter<std::uint64_t>;

std::vector<Index> replace_by_ranks(std::vector<Index>& numbers) {
  const Index count = numbers.size();
  Sorter<KeyOf<Index>> sorter(count);
  std::transform(numbers.begin(), numbers.end(), sorter.keys(), key_of<Index>);
  const std::uint32_t* places = sorter.smallest(count);
  std::vector<Index> distinct;
  for (Index i = 0; i < count; ++i) {
    Index& number = numbers[places[i]];
    if (distinct.empty() || number != distinct.back()) distinct.push_back(number);
    number = distinct.size() - 1;
  }
  return distinct;
}

}  // namespace kernels
