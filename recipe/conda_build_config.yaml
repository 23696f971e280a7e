# The variants, each list with its default first. A CUDA version needs a row in wheels.toml too.
blas_impl:
  - accelerate  # [osx]
  - openblas
  - mkl         # [linux64 or win]

cuda_compiler_version:
  - None
  - "11.7"      # [linux64]
  - "11.2"      # [linux64]

# `stub` is a stand-in that refuses. The recipe skips NCCL without CUDA.
nccl_impl:
  - nccl        # [linux64]
  - stub

# The image that conda-smithy's newer releases choose.
github_actions_labels:  # [win]
  - windows-2022        # [win]
