# The kernels, which know nothing of MXNet. Only linalg/ calls the BLAS.
cmake_minimum_required(VERSION 3.21)
project(kernels LANGUAGES CXX)

option(SANITIZE "Build the kernels' tests, and everything under the sanitizers" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# GCC's notes on old calling conventions concern functions of xsimd's that are always inlined.
add_compile_options(-Wall -Wextra -Werror -Wno-psabi)

# Some platforms' extensions define these two targets.
if(NOT TARGET mxnet::blas)
  find_package(mxnet-blas CONFIG REQUIRED)
endif()
if(NOT TARGET OpenMP::OpenMP_CXX)
  find_package(OpenMP REQUIRED)
endif()
find_package(xsimd CONFIG REQUIRED)

# The kernels unroll what pays themselves; -O3 only makes them slower to compile.
set(kernel_options -O2)
if(SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  set(sanitizers ${sanitizers} PARENT_SCOPE)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
  # Inlining and unrolling instrumented code would take many minutes.
  set(kernel_options -O0 -g1 -DKERNELS_NO_INLINING)
endif()

file(GLOB linalg_sources linalg/simd/*.cc)
file(GLOB family_sources CONFIGURE_DEPENDS nn/*.simd.cc tensor/*.simd.cc)
file(GLOB plain_sources CONFIGURE_DEPENDS runtime/*.cc linalg/*.cc nn/*.cc tensor/*.cc)
list(REMOVE_ITEM plain_sources ${family_sources})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(GLOB inference_sources CONFIGURE_DEPENDS inference/*.simd.cc)
  list(APPEND family_sources ${inference_sources})
  list(APPEND plain_sources inference/finish.cc)
else()
  list(REMOVE_ITEM plain_sources "${PROJECT_SOURCE_DIR}/runtime/pool.cc")
endif()
if(APPLE)
  list(REMOVE_ITEM plain_sources "${PROJECT_SOURCE_DIR}/runtime/team.cc")
endif()

add_library(kernels STATIC ${plain_sources})
target_include_directories(kernels PUBLIC .)
target_compile_definitions(kernels INTERFACE $<$<BOOL:${inference_sources}>:KERNELS_HAVE_INFERENCE>)
target_compile_options(kernels PRIVATE ${kernel_options})
target_link_libraries(kernels PRIVATE mxnet::blas OpenMP::OpenMP_CXX xsimd)

# For libraries' headers only. The compiled file differs in every build, so ccache is told to go by
# this description of it.
function(precompile target)
  target_precompile_headers(${target} PRIVATE ${ARGN})
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/cmake_pch.hxx.gch.sum"
    "${ARGN} ${xsimd_VERSION}")
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Their formulas are long chains, of which the processor overlaps too little by itself. On x86, GCC
  # interleaves them only when asked.
  set_source_files_properties(nn/gelu.simd.cc nn/recurrent_cell.simd.cc nn/softmax.simd.cc
    tensor/transcendental.simd.cc PROPERTIES COMPILE_OPTIONS -fschedule-insns)
  # Its fills and scalings have no fixed length, so -O2 would leave them scalar.
  set_source_files_properties(tensor/reduction.cc PROPERTIES COMPILE_OPTIONS -fvect-cost-model=dynamic)
endif()

# Compiles SOURCES into the namespace `isa` for xsimd's `arch`.
function(add_kernels isa arch)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "SOURCES;FLAGS")
  add_library(kernels-${isa} OBJECT ${given_SOURCES})
  target_include_directories(kernels-${isa} PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/linalg")
  target_compile_definitions(kernels-${isa} PRIVATE ISA=${isa} "ARCH=${arch}")
  # Scratch is read both as vectors and as scalars.
  target_compile_options(kernels-${isa} PRIVATE
    ${kernel_options} -fno-strict-aliasing ${given_FLAGS})
  precompile(kernels-${isa} <xsimd/xsimd.hpp>)
  target_link_libraries(kernels-${isa} PRIVATE xsimd)
endfunction()

function(add_instruction_set isa arch)
  add_kernels(${isa} ${arch} SOURCES ${linalg_sources} ${family_sources} FLAGS ${ARGN})
  target_link_libraries(kernels PRIVATE kernels-${isa})
endfunction()

# The baseline comes first: of a library template that stays out of line, the linker gives its first
# copy to every caller.
if(APPLE)
  add_instruction_set(baseline sse2)
  add_instruction_set(avx2 "fma3<xsimd::avx2>" -mavx2 -mfma -mtune=haswell)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_instruction_set(baseline sse2)
  add_instruction_set(avx2 "fma3<xsimd::avx2>" -mavx2 -mfma -mtune=haswell)
  add_instruction_set(avx512 avx512dq -mavx512f -mavx512cd -mavx512dq -mfma -mtune=skylake-avx512)
elseif(WIN32)
  add_instruction_set(baseline sse2)
  # GCC spills vectors as if the stack were aligned for them, which on Windows it is not.
  add_instruction_set(avx2 "fma3<xsimd::avx2>" -mavx2 -mfma -mtune=haswell
    -Wa,-muse-unaligned-vector-move)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_instruction_set(baseline neon64)
else()
  message(FATAL_ERROR "There are no kernels for the processor '${CMAKE_SYSTEM_PROCESSOR}'")
endif()

add_executable(borders EXCLUDE_FROM_ALL tools/borders.cc)
target_include_directories(borders PRIVATE linalg)
target_link_libraries(borders PRIVATE kernels)

if(SANITIZE)
  add_subdirectory(tests)
endif()
