// Takes the place of src/instruction_sets.cc, to run the kernels at AVX-512's width anywhere.
#include "instruction_sets.h"

namespace batched_linalg {

namespace emulated {
extern const Kernels kLaneKernels;
extern const Kernels kTileKernels;
}  // namespace emulated

const InstructionSet& chosen_instruction_set() {
  static const InstructionSet chosen{"emulated", 64, &emulated::kLaneKernels,
                                     &emulated::kTileKernels};
  return chosen;
}

const char* instruction_set() { return chosen_instruction_set().name; }

}  // namespace batched_linalg
