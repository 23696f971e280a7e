// Takes the place of linalg/instruction_sets.cc and nn/winograd_transforms.cc, to run the kernels
// at AVX-512's width anywhere.
#include "instruction_sets.h"
#include "nn/winograd_transforms.h"

namespace batched_linalg {

namespace emulated {
extern const Kernels kLaneKernels;
extern const Kernels kTileKernels;
}  // namespace emulated

const InstructionSet& chosen_instruction_set() {
  static const InstructionSet chosen{64, &emulated::kLaneKernels, &emulated::kTileKernels};
  return chosen;
}

}  // namespace batched_linalg

namespace kernels::winograd {

namespace emulated {
extern const Transforms kTransforms;
}

const Transforms& chosen_transforms() { return emulated::kTransforms; }

}  // namespace kernels::winograd
