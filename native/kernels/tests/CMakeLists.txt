include_directories(.. ../linalg)

add_library(cases OBJECT main.cc products.cc triangular.cc factorisations.cc threads.cc
  convolutions.cc)
target_compile_options(cases PRIVATE -O0 -g1)
# The reference arithmetic is not under test, and would take most of the time if instrumented.
add_library(reference OBJECT matrices.cc)
target_compile_options(reference PRIVATE -O2 -fno-sanitize=all)

add_executable(test-native)
target_link_libraries(test-native PRIVATE cases reference kernels)

# Every emulated vector is an array on the stack, so only the heap is checked here.
add_kernels(emulated emulated<512> SOURCES ${linalg_sources} ../nn/winograd_transforms.simd.cc
  FLAGS -DXSIMD_WITH_EMULATED=1
  -fno-sanitize=undefined --param=asan-stack=0 -fno-sanitize-address-use-after-scope)
add_executable(test-emulated emulated.cc)
target_link_libraries(test-emulated PRIVATE cases reference kernels-emulated kernels)

function(test_instruction_set program name cap)
  add_test(NAME ${name} COMMAND ${program} ${name})
  # The OpenMP runtime and the BLAS keep their buffers until exit.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "MXNET_BATCHED_LINALG_ISA=${cap};OMP_NUM_THREADS=2;OMP_WAIT_POLICY=passive;ASAN_OPTIONS=detect_leaks=0")
endfunction()

test_instruction_set(test-emulated emulated "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  test_instruction_set(test-native SSE2 baseline)
  test_instruction_set(test-native AVX2 avx2)
  test_instruction_set(test-native AVX-512 avx512)
else()
  test_instruction_set(test-native NEON baseline)
endif()
