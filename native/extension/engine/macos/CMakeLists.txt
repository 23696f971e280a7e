# libmxnet-extension.dylib: the same descriptors and kernels, for the engine that Apple's Clang built.
cmake_minimum_required(VERSION 3.24)
project(mxnet-extension LANGUAGES CXX)

set(MXNET_WHEEL_DIR "" CACHE PATH "Root of the unpacked wheel whose binary this library pairs with")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
cmake_path(SET native_dir NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")
add_compile_options("-ffile-prefix-map=${native_dir}=" "-ffile-prefix-map=${MXNET_WHEEL_DIR}/=")
# The library comes from conda-forge, so macOS's own release does not limit it.
add_compile_definitions(_LIBCPP_DISABLE_AVAILABILITY _LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE)

# Only its `simd` loops are wanted: team.cc has the threads.
add_library(OpenMP::OpenMP_CXX INTERFACE IMPORTED)
target_compile_options(OpenMP::OpenMP_CXX INTERFACE -fopenmp-simd)
add_subdirectory(../../../kernels kernels)

add_compile_options(-Wall -Wextra -Werror -O2)
include_directories(../..)
link_libraries(kernels OpenMP::OpenMP_CXX)

file(GLOB_RECURSE neutral_sources CONFIGURE_DEPENDS ../../call/*.cc ../../ops/*.cc)
add_library(operators OBJECT ${neutral_sources})
precompile(operators
  <algorithm> <cmath> <functional> <memory> <optional> <random> <sstream> <string> <vector>)

set(shared_sources dispatch/adapter dispatch/compute dispatch/inference dispatch/keywords
  dispatch/layouts dispatch/registry dispatch/sparse graph/control_flow graph/gradients
  graph/queued_operators graph/stock_fusion policy/failed_results policy/row_major install)
list(TRANSFORM shared_sources REPLACE ".+" "../../\\0.cc")
file(GLOB engine_sources CONFIGURE_DEPENDS *.cc ../headers/*.cc)
add_library(mxnet-extension SHARED ${engine_sources} ${shared_sources} ../plain_pool.cc)
set_target_properties(mxnet-extension PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH @loader_path INSTALL_NAME_DIR @rpath
  BUILD_WITH_INSTALL_NAME_DIR ON BUILD_WITH_INSTALL_RPATH ON)
include(../headers/use_headers.cmake)
target_include_directories(mxnet-extension PRIVATE .)
target_compile_options(mxnet-extension PRIVATE -Wno-unused-private-field)
target_link_libraries(mxnet-extension PRIVATE operators "${MXNET_WHEEL_DIR}/mxnet/libmxnet.dylib")
target_link_options(mxnet-extension PRIVATE LINKER:-dead_strip)

install(TARGETS mxnet-extension LIBRARY DESTINATION lib)
