#include "nn/dropout.h"

#include <algorithm>
#include <cstdint>

#include "simd/map.h"

namespace kernels {
using namespace ISA;
namespace {

using Standard = std::mt19937;
using Word = std::uint32_t;
constexpr Index kWords = Standard::state_size;

// libstdc++'s std::mt19937, advanced a vector at a time.
class [[gnu::may_alias]] Twister {
 public:
  // The next words, at least one and at most `most`. Returns how many.
  Index draw(Index most, Word* words) {
    if (next_ >= kWords) twist();
    const Index count = least(most, kWords - next_);
    Index i = 0;
    // The compiler makes vectors of a loop with a fixed count.
    for (; i + 16 <= count; i += 16) {
      Word raw[16];
      for (Index k = 0; k < 16; ++k) raw[k] = state_[next_ + i + k];
      for (Index k = 0; k < 16; k += kWidth<Word>) {
        temper(Vec<Word>::load_unaligned(raw + k)).store_unaligned(words + i + k);
      }
    }
    for (; i < count; ++i) words[i] = temper(Word(state_[next_ + i]));
    next_ += count;
    return count;
  }

 private:
  using Wide = Standard::result_type;

  template <class W>
  static INLINE W temper(W z) {
    z ^= z >> int(Standard::tempering_u);
    z ^= (z << int(Standard::tempering_s)) & W(Standard::tempering_b);
    z ^= (z << int(Standard::tempering_t)) & W(Standard::tempering_c);
    return z ^ (z >> int(Standard::tempering_l));
  }

  template <class W>
  static INLINE W successor(W word, W neighbour, W distant) {
    constexpr Wide kLow = (Wide(1) << Standard::mask_bits) - 1;
    const W joined = (word & W(~kLow)) | (neighbour & W(kLow));
    return distant ^ (joined >> 1) ^ ((W(0) - (joined & W(1))) & W(Standard::xor_mask));
  }

  void twist_range(Index begin, Index end, Index distance) {
    const auto load = [this](Index i) { return Vec<Wide>::load_unaligned(state_ + i); };
    Index i = begin;
    for (; i + kWidth<Wide> <= end; i += kWidth<Wide>) {
      successor(load(i), load(i + 1), load(i + distance)).store_unaligned(state_ + i);
    }
    for (; i < end; ++i) state_[i] = successor(state_[i], state_[i + 1], state_[i + distance]);
  }

  void twist() {
    constexpr Index kShift = Standard::shift_size;
    twist_range(0, kWords - kShift, kShift);
    twist_range(kWords - kShift, kWords - 1, kShift - kWords);
    state_[kWords - 1] = successor(state_[kWords - 1], state_[0], state_[kShift - 1]);
    next_ = 0;
  }

  Wide state_[kWords];
  Index next_;
};
static_assert(sizeof(Twister) == sizeof(Standard));

// The largest word whose draw as a float is at most `highest`.
Word highest_word(float highest) {
  Word word = 0;
  for (Word bit = Word(1) << 31; bit != 0; bit >>= 1) {
    if (std::min(float(word | bit) * 0x1p-32f, 1 - 0x1p-24f) <= highest) word |= bit;
  }
  return word;
}

template <class T>
void draw_block(const MaskProblem& p, Word highest, Twister& twister, Index count, T* mask) {
  Word words[2 * kWords];
  const Index needed = p.draws_doubles ? 2 * count : count;
  for (Index have = 0; have < needed;) have += twister.draw(needed - have, words + have);
  const float kept = p.keep > 0 ? 1 / p.keep : 0, dropped = 0;
  Index i = 0;
  if constexpr (std::is_same_v<T, float>) {
    for (; !p.draws_doubles && i + kWidth<T> <= count; i += kWidth<T>) {
      const auto is_kept = Vec<Word>::load_unaligned(words + i) <= Vec<Word>(highest);
      xsimd::select(xsimd::batch_bool_cast<T>(is_kept), Vec<T>(kept), Vec<T>(dropped))
          .store_unaligned(mask + i);
    }
  }
  const T choices[] = {dropped, kept};
  for (; i < count; ++i) {
    mask[i] = choices[p.draws_doubles
                          ? float((words[2 * i] + words[2 * i + 1] * 0x1p32) * 0x1p-64) <= p.highest
                          : words[i] <= highest];
  }
}

}  // namespace

template <Isa isa, class T>
void Dropout<isa, T>::draw(const MaskProblem& p, T* mask, const T* in, T* out) {
  const Word highest = highest_word(p.highest);
  parallel_for((p.size + p.share - 1) / p.share, 8 * p.share, [&](Index begin, Index end) {
    T unwanted[kWords];
    for (Index which = begin; which < end; ++which) {
      Twister& twister = reinterpret_cast<Twister&>(p.generators[which]);
      const Index last = least(p.size, (which + 1) * p.share);
      for (Index at = which * p.share; at < last; at += kWords) {
        const Index count = least(kWords, last - at);
        T* block = mask ? mask + at : unwanted;
        draw_block(p, highest, twister, count, block);
        if (in) multiply(count, block, in + at, out + at);
      }
    }
  });
}

template <Isa isa, class T>
void Dropout<isa, T>::multiply(Index size, const T* mask, const T* in, T* out) {
  map(size, 1, out, [](Vec<T> a, Vec<T> b) { return a * b; }, mask, in);
}

template struct Dropout<kIsa, float>;
template struct Dropout<kIsa, double>;

}  // namespace kernels
