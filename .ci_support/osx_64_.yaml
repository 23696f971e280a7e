MACOSX_DEPLOYMENT_TARGET:
- '11.0'
MACOSX_SDK_VERSION:
- '11.0'
blas_impl:
- accelerate
- openblas
c_compiler:
- clang
c_compiler_version:
- '19'
c_stdlib:
- macosx_deployment_target
c_stdlib_version:
- '11.0'
channel_sources:
- conda-forge
channel_targets:
- conda-forge main
cuda_compiler_version:
- None
cxx_compiler:
- clangxx
cxx_compiler_version:
- '19'
macos_machine:
- x86_64-apple-darwin13.4.0
nccl_impl:
- stub
python_min:
- '3.10'
target_platform:
- osx-64
zip_keys:
- - c_compiler_version
  - cxx_compiler_version
