// Apart from its callers, so that a test can put emulated vectors in its place.
#include "nn/winograd_transforms.h"

#include "runtime/dispatch.h"

namespace kernels::winograd {

namespace baseline {
extern const Transforms kTransforms;
}
namespace avx2 {
extern const Transforms kTransforms;
}
namespace avx512 {
extern const Transforms kTransforms;
}

const Transforms& chosen_transforms() {
  return *dispatch([](auto isa) {
    if constexpr (isa == Isa::avx512)
      return &avx512::kTransforms;
    else if constexpr (isa == Isa::avx2)
      return &avx2::kTransforms;
    else
      return &baseline::kTransforms;
  });
}

}  // namespace kernels::winograd
