blas_impl:
- mkl
- openblas
c_compiler:
- gcc
c_compiler_version:
- '14'
c_stdlib:
- sysroot
c_stdlib_version:
- '2.17'
channel_sources:
- conda-forge
channel_targets:
- conda-forge main
cuda_compiler_version:
- '11.2'
cxx_compiler:
- gxx
cxx_compiler_version:
- '14'
docker_image:
- quay.io/condaforge/linux-anvil-x86_64:alma9
libjpeg_turbo:
- '3'
libpng:
- '1.6'
libtiff:
- '4.7'
nccl_impl:
- nccl
- stub
python_min:
- '3.10'
target_platform:
- linux-64
zip_keys:
- - c_compiler_version
  - cxx_compiler_version
zlib:
- '1'
