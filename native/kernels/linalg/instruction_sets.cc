#include "instruction_sets.h"

#include "runtime/dispatch.h"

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

InstructionSet choose() {
#ifdef __x86_64__
  using kernels::Isa;
  if constexpr (kernels::kHasAvx512) {
    if (kernels::chosen_isa() == Isa::avx512) return {64, KERNELS(avx512), &avx2::kTileKernels};
  }
  if (kernels::chosen_isa() == Isa::avx2) return {32, KERNELS(avx2)};
#endif
  return {16, KERNELS(baseline)};
}

}  // namespace

const InstructionSet& chosen_instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

}  // namespace batched_linalg
