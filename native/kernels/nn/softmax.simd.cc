#include "nn/softmax.h"

#include "simd/reduce.h"

namespace kernels {
using namespace ISA;
namespace {

constexpr Index kCost = 8;

// One contiguous line. Its sums and maxima fill every lane.
template <class T>
struct Row {
  using V = Vec<T>;

  template <class Function, class... In>
  void map(T* out, Function function, const In*... in) const {
    map_row(length, out, function, in...);
  }
  template <class Function, class... In>
  V sum(Function function, const In*... in) const {
    return T(sum_row<T>(length, function, in...));
  }
  template <class Function>
  V max(Function function, const T* in) const {
    const auto larger = [](V a, V b) { return xsimd::max(a, b); };
    return xsimd::reduce_max(
        reduce_to_lanes<T>(length, -std::numeric_limits<T>::infinity(), larger, function, in));
  }

  Index length;
};

// Neighbouring strided lines, one in each lane.
template <class T>
struct Columns {
  using V = Vec<T>;

  template <class Function, class... In>
  void map(T* out, Function function, const In*... in) const {
    for (Index i = 0; i < length; ++i) {
      map_row(lanes, out + i * stride, function, (in + i * stride)...);
    }
  }
  template <class Function, class... In>
  V sum(Function function, const In*... in) const {
    constexpr Index kRun = 128;
    V total = T(0);
    for (Index first = 0; first < length; first += kRun) {
      V run = T(0);
      for (Index i = first; i < least(length, first + kRun); ++i) {
        run += function(load_first(in + i * stride, lanes)...);
      }
      total += run;
    }
    return total;
  }
  template <class Function>
  V max(Function function, const T* in) const {
    V largest = -std::numeric_limits<T>::infinity();
    for (Index i = 0; i < length; ++i) {
      largest = xsimd::max(largest, function(load_first(in + i * stride, lanes)));
    }
    return largest;
  }

  Index length, stride, lanes;
};

// Calls body(lines, offset) for every line, and zeroes `out` beyond the lengths.
template <class T, class Body>
void for_lines(const SoftmaxProblem& p, T* out, Body body) {
  const Index width = p.lengths || p.inner == 1 ? 1 : kWidth<T>;
  const Index groups = (p.inner + width - 1) / width;
  parallel_for(p.outer * groups, kCost * p.length * width, [&](Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      const Index first = item % groups * width;
      const Index offset = item / groups * p.length * p.inner + first;
      const Index length = p.lengths ? p.lengths[item] : p.length;
      if (p.inner == 1) {
        body(Row<T>{length}, offset);
      } else {
        body(Columns<T>{length, p.inner, least(width, p.inner - first)}, offset);
      }
      for (Index i = length; i < p.length; ++i) out[offset + i * p.inner] = 0;
    }
  });
}

}  // namespace

template <Isa isa, class T>
void Softmax<isa, T>::forward(const SoftmaxProblem& p, const T* in, T* out) {
  using V = Vec<T>;
  // Scaling after the subtraction is exact for the largest value, and cannot overflow upwards.
  const V sign = T(p.scale < 0 ? -1 : 1), scale = T(p.scale);
  for_lines(p, out, [&](auto lines, Index offset) {
    const T* x = in + offset;
    T* y = out + offset;
    const V peak = sign * lines.max([&](V value) { return sign * value; }, x);
    const auto shifted = [=](V value) { return (value - peak) * scale; };
    const auto weight = [=](V value) { return xsimd::exp(shifted(value)); };
    if (p.logarithm) {
      const V offset_of_log = xsimd::log(lines.sum(weight, x));
      lines.map(y, [=](V value) { return shifted(value) - offset_of_log; }, x);
    } else {
      lines.map(y, weight, x);
      const V factor = quotient(V(T(1)), lines.sum([](V value) { return value; }, y));
      lines.map(y, [=](V value) { return value * factor; }, y);
    }
  });
}

template <Isa isa, class T>
void Softmax<isa, T>::backward(const SoftmaxProblem& p, const T* gradient, const T* result,
                               T* out) {
  using V = Vec<T>;
  const V scale = T(p.scale);
  for_lines(p, out, [&](auto lines, Index offset) {
    const T *dy = gradient + offset, *y = result + offset;
    if (p.logarithm) {
      const V total = lines.sum([](V d) { return d; }, dy);
      lines.map(out + offset, [=](V d, V v) { return (d - xsimd::exp(v) * total) * scale; }, dy, y);
    } else {
      const V total = lines.sum([](V d, V v) { return d * v; }, dy, y);
      lines.map(out + offset, [=](V d, V v) { return v * (d - total) * scale; }, dy, y);
    }
  });
}

template struct Softmax<kIsa, float>;
template struct Softmax<kIsa, double>;

}  // namespace kernels
