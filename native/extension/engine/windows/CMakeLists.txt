# libmxnet-extension.dll: the same descriptors and kernels, for the engine that MSVC built.
cmake_minimum_required(VERSION 3.24)
project(mxnet-extension LANGUAGES CXX)

set(MXNET_WHEEL_DIR "" CACHE PATH "Root of the unpacked wheel whose binary this library pairs with")
file(SHA256 "${MXNET_WHEEL_DIR}/mxnet/libmxnet.dll" engine_hash)
file(STRINGS reviewed_engines.txt listed REGEX "^${engine_hash}")
if(NOT listed MATCHES "^[0-9a-f]+ ([0-9a-f]+)")
  message(FATAL_ERROR "The engine with sha256 ${engine_hash} is not in "
    "engine/windows/reviewed_engines.txt. docs/architecture.md says how to review it.")
endif()
set(engine_build_id "${CMAKE_MATCH_1}")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
cmake_path(SET native_dir NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")
add_compile_options("-ffile-prefix-map=${native_dir}=")

include(imports.cmake)
add_subdirectory(../../../kernels kernels)

add_compile_options(-Wall -Wextra -Werror -O2 -ftree-vectorize -fvect-cost-model=dynamic)
include_directories(../..)
link_libraries(kernels OpenMP::OpenMP_CXX)

file(GLOB_RECURSE neutral_sources CONFIGURE_DEPENDS ../../call/*.cc ../../ops/*.cc)
add_library(operators OBJECT ${neutral_sources})
# GCC takes a product of lengths that it cannot bound for one that overflows.
set_source_files_properties(../../ops/nn/patches.cc PROPERTIES
  COMPILE_OPTIONS "-Wno-array-bounds;-Wno-stringop-overflow")
precompile(operators
  <algorithm> <cmath> <functional> <memory> <optional> <random> <sstream> <string> <vector>)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stock_operators.txt)
file(STRINGS stock_operators.txt stock REGEX "^[^#]")
list(JOIN stock " " stock)

file(GLOB engine_sources CONFIGURE_DEPENDS *.cc)
set(dispatch_sources adapter.cc compute.cc inference.cc keywords.cc registry.cc)
list(TRANSFORM dispatch_sources PREPEND ../../dispatch/)
add_library(mxnet-extension SHARED ${engine_sources} ${dispatch_sources} ../plain_pool.cc
  ../../graph/gradients.cc ../../policy/failed_results.cc ../../install.cc exports.def)
target_compile_definitions(mxnet-extension PRIVATE
  ENGINE_BUILD_ID="${engine_build_id}" STOCK_OPERATORS="${stock}")
target_include_directories(mxnet-extension PRIVATE .)
target_include_directories(mxnet-extension SYSTEM PRIVATE "${MXNET_WHEEL_DIR}/mxnet/include")
target_link_libraries(mxnet-extension PRIVATE operators "${MXNET_WHEEL_DIR}/mxnet/libmxnet.lib")
# The linker would otherwise derive the address from the path of the build folder.
target_link_options(mxnet-extension PRIVATE -static-libstdc++ LINKER:--disable-auto-image-base)

install(TARGETS mxnet-extension RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
