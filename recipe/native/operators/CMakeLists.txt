# libmxnet-linalg.so: puts the batched routines in place of one MXNet binary's CPU operators.
cmake_minimum_required(VERSION 3.24)
project(mxnet-linalg LANGUAGES CXX)

set(MXNET_WHEEL_DIR "" CACHE PATH "Root of the unpacked wheel whose binary this library pairs with")
include(engine_facts.cmake)
read_engine_facts("${MXNET_WHEEL_DIR}/mxnet/libmxnet.so" engine_build_id engine_gcc_major)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Every Linux wheel uses libstdc++'s old std::string.
add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH native_dir)
add_compile_options("-ffile-prefix-map=${native_dir}/=" "-ffile-prefix-map=${MXNET_WHEEL_DIR}/=")

add_subdirectory(../linalg linalg EXCLUDE_FROM_ALL)
find_package(OpenMP REQUIRED)

add_library(mxnet-linalg SHARED
  src/engine/default_threads.cc
  src/engine/dense_sums.cc
  src/engine/empty_shapes.cc
  src/engine/install.cc
  src/engine/lasting_errors.cc
  src/engine/loaded_binary.cc
  src/engine/registry.cc
  src/call/members.cc
  src/call/stock.cc
  src/call/tensor.cc
  src/math/general.cc
  src/math/matmul.cc
  src/math/matrix_add.cc
  src/math/norm.cc
  src/math/orthogonal.cc
  src/math/products.cc
  src/math/triangular.cc)
# Parsing the standard headers once for each file would take most of the build's time.
set_target_properties(mxnet-linalg PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(mxnet-linalg PRIVATE src)
target_include_directories(mxnet-linalg SYSTEM PRIVATE "${MXNET_WHEEL_DIR}/mxnet/include")
target_compile_definitions(mxnet-linalg PRIVATE
  ENGINE_BUILD_ID="${engine_build_id}"
  ENGINE_GCC_MAJOR=${engine_gcc_major}
  # No type that crosses into the engine changes its layout with CUDA, oneDNN or the BLAS.
  MSHADOW_STAND_ALONE=1 MSHADOW_USE_SSE=0 MSHADOW_USE_F16C=0 DMLC_LOG_STACK_TRACE=0)
target_compile_options(mxnet-linalg PRIVATE -Wall -Wextra -Werror -ftree-vectorize
  -fvect-cost-model=dynamic)
target_link_libraries(mxnet-linalg PRIVATE batched_linalg OpenMP::OpenMP_CXX)
# MXNet's symbols stay undefined: the engine links to this library, not the other way round.
target_link_options(mxnet-linalg PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map" LINKER:--gc-sections)
set_target_properties(mxnet-linalg PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS mxnet-linalg LIBRARY DESTINATION lib)
