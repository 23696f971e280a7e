#include "nn/relu.h"

#include "simd/map.h"

namespace kernels {
using namespace ISA;

template <Isa isa, class T>
void Relu<isa, T>::forward(Index size, const T* in, T* out) {
  map(size, 1, out, [](Vec<T> x) { return xsimd::select(x <= T(0), Vec<T>(T(0)), x); }, in);
}

template <Isa isa, class T>
void Relu<isa, T>::backward(Index size, const T* gradient, const T* result, T* out) {
  // A result that is not positive is 0 or NaN, and so is its gradient.
  const auto pass = [](Vec<T> dy, Vec<T> y) { return xsimd::select(y > T(0), dy, y); };
  map(size, 1, out, pass, gradient, result);
}

template struct Relu<kIsa, float>;
template struct Relu<kIsa, double>;

}  // namespace kernels
