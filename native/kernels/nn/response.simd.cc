#include "nn/response.h"

#include <algorithm>

#include "runtime/buffer.h"
#include "simd/map.h"

namespace kernels {
using namespace ISA;
namespace {

// All the channels of a few positions, packed in vectors.
template <class T>
class Strip {
 public:
  using V = Vec<T>;

  explicit Strip(const ResponseProblem& problem)
      : p(problem),
        x(buffer_.reserve<V>(4 * p.channels)),
        squares(x + p.channels),
        scales(squares + p.channels),
        terms(scales + p.channels) {}

  void load(Index item, const T* in) {
    const Index left = item % count_across(p) * kWidth<T>;
    offset_ = item / count_across(p) * p.channels * p.inner + left;
    lanes_ = least(kWidth<T>, p.inner - left);
    for (Index c = 0; c < p.channels; ++c) {
      x[c] = read(in, c);
      squares[c] = x[c] * x[c];
    }
  }
  V read(const T* array, Index c) const {
    return load_first(array + offset_ + c * p.inner, lanes_);
  }
  void write(T* array, Index c, V values) const {
    T* place = array + offset_ + c * p.inner;
    lanes_ == kWidth<T> ? values.store_unaligned(place) : store_first<T>(place, lanes_, values);
  }

  V around(const V* values, Index c) const {
    V sum = T(0);
    for (Index k = std::max<Index>(0, c - p.reach); k < least(p.channels, c + p.reach + 1); ++k) {
      sum += values[k];
    }
    return sum;
  }
  V base(Index c) const { return around(squares, c) * T(p.weight) + T(p.bias); }
  V scale(V of_base) const {
    if (p.power != 0.75) return xsimd::pow(of_base, V(T(-p.power)));
    const V root = square_root(of_base);
    return quotient(V(T(1)), root * square_root(root));
  }

  static Index count_across(const ResponseProblem& p) {
    return (p.inner + kWidth<T> - 1) / kWidth<T>;
  }

 private:
  Buffer buffer_;
  Index offset_ = 0, lanes_ = 0;

 public:
  const ResponseProblem& p;
  V *const x, *const squares, *const scales, *const terms;
};

template <class T, class Body>
void for_strips(const ResponseProblem& p, const T* in, Body body) {
  const Index count = p.outer * Strip<T>::count_across(p);
  parallel_for(count, 8 * p.channels * kWidth<T>, [&](Index begin, Index end) {
    Strip<T> strip(p);
    for (Index item = begin; item < end; ++item) {
      strip.load(item, in);
      body(strip);
    }
  });
}

}  // namespace

template <Isa isa, class T>
void LocalResponse<isa, T>::forward(const ResponseProblem& p, const T* in, T* out, T* base) {
  for_strips(p, in, [&](const Strip<T>& strip) {
    for (Index c = 0; c < p.channels; ++c) {
      const Vec<T> sum = strip.base(c);
      strip.write(out, c, strip.x[c] * strip.scale(sum));
      if (base) strip.write(base, c, sum);
    }
  });
}

template <Isa isa, class T>
void LocalResponse<isa, T>::backward(const ResponseProblem& p, const T* gradient, const T* in,
                                     T* out) {
  for_strips(p, in, [&](const Strip<T>& strip) {
    for (Index c = 0; c < p.channels; ++c) {
      const Vec<T> sum = strip.base(c);
      strip.scales[c] = strip.read(gradient, c) * strip.scale(sum);
      strip.terms[c] = quotient(strip.scales[c] * strip.x[c], sum);
    }
    const T factor = 2 * p.power * p.weight;
    for (Index c = 0; c < p.channels; ++c) {
      strip.write(out, c, strip.scales[c] - strip.x[c] * strip.around(strip.terms, c) * factor);
    }
  });
}

template struct LocalResponse<kIsa, float>;
template struct LocalResponse<kIsa, double>;

}  // namespace kernels
