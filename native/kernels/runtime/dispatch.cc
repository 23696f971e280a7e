#include "runtime/dispatch.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <xsimd/config/xsimd_cpuid.hpp>

namespace kernels {
namespace {

constexpr char kCapVariable[] = "MXNET_BATCHED_LINALG_ISA";

std::optional<Isa> cap() {
  const char* text = std::getenv(kCapVariable);
  if (!text || !*text || strcasecmp(text, "avx512") == 0) return Isa::avx512;
  if (strcasecmp(text, "avx2") == 0) return Isa::avx2;
  if (strcasecmp(text, "baseline") == 0) return Isa::baseline;
  return std::nullopt;
}

Isa best_of_processor() {
  const auto cpu = xsimd::available_architectures();
  return kHasAvx512 && cpu.avx512dq ? Isa::avx512 : cpu.fma3_avx2 ? Isa::avx2 : Isa::baseline;
}

}  // namespace

Isa chosen_isa() {
  static const Isa chosen = std::min(best_of_processor(), cap().value_or(Isa::avx512));
  return chosen;
}

const char* chosen_isa_name() {
#ifdef __x86_64__
  return chosen_isa() == Isa::avx512 ? "AVX-512" : chosen_isa() == Isa::avx2 ? "AVX2" : "SSE2";
#else
  return "NEON";
#endif
}

const char* ignored_isa_cap() { return cap() ? nullptr : std::getenv(kCapVariable); }

}  // namespace kernels
