blas_impl:
- mkl
- openblas
c_compiler:
- vs2022
c_stdlib:
- vs
channel_sources:
- conda-forge
channel_targets:
- conda-forge main
cuda_compiler_version:
- None
cxx_compiler:
- vs2022
github_actions_labels:
- windows-2022
mkl:
- '2025'
mkl_devel:
- '2025'
nccl_impl:
- stub
python_min:
- '3.10'
target_platform:
- win-64
