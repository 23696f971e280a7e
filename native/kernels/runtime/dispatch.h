// Chooses among the copies of a kernel, which the build compiles once for each instruction set.
//
// A family of kernels is a struct template on Isa. Its *.simd.cc file defines the members and
// instantiates the struct for kIsa, and callers reach it through dispatch().
#pragma once

#include <type_traits>

namespace kernels {

enum class Isa { baseline, avx2, avx512 };

// Windows and macOS go without: these kernels take as long to compile as all the others together.
#ifndef __linux__
constexpr bool kHasAvx512 = false;
#else
constexpr bool kHasAvx512 = true;
#endif

// The best that the processor runs, unless MXNET_BATCHED_LINALG_ISA (avx512, avx2 or baseline, in
// any case) caps it. The variable is read once, and any other value is ignored.
Isa chosen_isa();
// "AVX-512", "AVX2", "SSE2" or "NEON".
const char* chosen_isa_name();
// The variable's value if it was ignored, and otherwise null.
const char* ignored_isa_cap();

// As in dispatch([&](auto isa) { Softmax<isa, T>::forward(...); }).
template <class Kernel>
decltype(auto) dispatch(Kernel&& kernel) {
#ifdef __x86_64__
  if constexpr (kHasAvx512) {
    if (chosen_isa() == Isa::avx512) return kernel(std::integral_constant<Isa, Isa::avx512>());
  }
  if (chosen_isa() == Isa::avx2) return kernel(std::integral_constant<Isa, Isa::avx2>());
#endif
  return kernel(std::integral_constant<Isa, Isa::baseline>());
}

}  // namespace kernels
