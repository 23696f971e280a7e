cmake_minimum_required(VERSION 3.21)
project(batched_linalg LANGUAGES CXX)

option(BATCHED_LINALG_TESTS "Build the tests, and everything under the sanitizers" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# GCC's notes on old calling conventions concern functions of xsimd's that are always inlined.
add_compile_options(-Wall -Wextra -Werror -Wno-psabi)

find_package(mxnet-blas CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
find_package(xsimd CONFIG REQUIRED)

# The kernels unroll what pays themselves; -O3 only makes them slower to compile.
set(kernel_options -O2)
if(BATCHED_LINALG_TESTS)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
  # Inlining and unrolling instrumented code would take many minutes.
  set(kernel_options -O0 -g1 -DBATCHED_LINALG_NO_INLINING)
endif()

add_library(batched_linalg STATIC
  src/blas.cc src/instruction_sets.cc src/orthogonal.cc src/parallel.cc src/routines.cc
  src/schedule.cc)
target_include_directories(batched_linalg PUBLIC include)
target_link_libraries(batched_linalg PRIVATE mxnet::blas OpenMP::OpenMP_CXX xsimd)

# Compiles src/simd into the namespace `isa` for xsimd's `arch`; further arguments are flags.
function(add_kernels isa arch)
  add_library(kernels-${isa} OBJECT
    "${PROJECT_SOURCE_DIR}/src/simd/lanes.cc" "${PROJECT_SOURCE_DIR}/src/simd/tiles.cc")
  target_include_directories(kernels-${isa} PRIVATE
    "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(kernels-${isa} PRIVATE ISA=${isa} "ARCH=${arch}")
  # Scratch is read both as vectors and as scalars.
  target_compile_options(kernels-${isa} PRIVATE ${kernel_options} -fno-strict-aliasing ${ARGN})
  target_link_libraries(kernels-${isa} PRIVATE xsimd)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_kernels(baseline sse2)
  add_kernels(avx2 "fma3<xsimd::avx2>" -mavx2 -mfma -mtune=haswell)
  add_kernels(avx512 avx512dq -mavx512f -mavx512cd -mavx512dq -mfma -mtune=skylake-avx512)
  target_link_libraries(batched_linalg PRIVATE kernels-baseline kernels-avx2 kernels-avx512)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_kernels(baseline neon64)
  target_link_libraries(batched_linalg PRIVATE kernels-baseline)
else()
  message(FATAL_ERROR "There are no kernels for the processor '${CMAKE_SYSTEM_PROCESSOR}'")
endif()

add_executable(borders EXCLUDE_FROM_ALL tools/borders.cc)
target_include_directories(borders PRIVATE src)
target_link_libraries(borders PRIVATE batched_linalg)

if(BATCHED_LINALG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
