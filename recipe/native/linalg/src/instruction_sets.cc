#include "instruction_sets.h"

#include <strings.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <xsimd/config/xsimd_cpuid.hpp>

namespace batched_linalg {

#define DECLARE(isa)                 \
  namespace isa {                    \
  extern const Kernels kLaneKernels; \
  extern const Kernels kTileKernels; \
  }
#define KERNELS(isa) &isa::kLaneKernels, &isa::kTileKernels
DECLARE(baseline)
DECLARE(avx2)
DECLARE(avx512)

namespace {

Index widest_allowed_bytes() {
  const char* cap = std::getenv("MXNET_BATCHED_LINALG_ISA");
  if (!cap || !*cap || strcasecmp(cap, "avx512") == 0) return 64;
  if (strcasecmp(cap, "avx2") == 0) return 32;
  if (strcasecmp(cap, "baseline") == 0) return 16;
  throw std::invalid_argument(
      std::string("MXNET_BATCHED_LINALG_ISA must be avx512, avx2 or baseline, not '") + cap + "'");
}

InstructionSet choose() {
  [[maybe_unused]] const Index bytes = widest_allowed_bytes();
#if defined(__x86_64__)
  const auto cpu = xsimd::available_architectures();
  if (bytes >= 64 && cpu.avx512dq) return {"AVX-512", 64, KERNELS(avx512), &avx2::kTileKernels};
  if (bytes >= 32 && cpu.fma3_avx2) return {"AVX2", 32, KERNELS(avx2)};
  return {"SSE2", 16, KERNELS(baseline)};
#else
  return {"NEON", 16, KERNELS(baseline)};
#endif
}

}  // namespace

const InstructionSet& chosen_instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

const char* instruction_set() { return chosen_instruction_set().name; }

}  // namespace batched_linalg
