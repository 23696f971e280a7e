# libmxnet-extension.so, which one MXNet binary loads to have its CPU operators replaced or checked.
cmake_minimum_required(VERSION 3.24)
project(mxnet-extension LANGUAGES CXX)

set(MXNET_WHEEL_DIR "" CACHE PATH "Root of the unpacked wheel whose binary this library pairs with")
set(PYTHON_INCLUDE_DIR "" CACHE PATH "The headers of any CPython, to build libmxnet-python too")
include(engine/linux/engine_facts.cmake)
read_engine_facts("${MXNET_WHEEL_DIR}/mxnet/libmxnet.so" engine_build_id engine_gcc_major)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Every Linux wheel uses libstdc++'s old std::string.
add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH native_dir)
add_compile_options("-ffile-prefix-map=${native_dir}/=" "-ffile-prefix-map=${MXNET_WHEEL_DIR}/=")

enable_testing()
if(PYTHON_INCLUDE_DIR)
  add_subdirectory(../binding binding)
endif()
add_subdirectory(../kernels kernels)
find_package(OpenMP REQUIRED)

add_compile_options(-Wall -Wextra -Werror ${sanitizers})
if(SANITIZE)
  add_compile_options(-O0 -g1)
else()
  add_compile_options(-O2 -ftree-vectorize -fvect-cost-model=dynamic)
endif()
include_directories(.)
link_libraries(kernels OpenMP::OpenMP_CXX)

# These see no type of MXNet's.
file(GLOB_RECURSE neutral_sources CONFIGURE_DEPENDS call/*.cc fusion/*.cc ops/*.cc)
add_library(operators OBJECT ${neutral_sources})
precompile(operators
  <algorithm> <cmath> <functional> <memory> <optional> <random> <sstream> <string> <vector>)

file(GLOB engine_sources CONFIGURE_DEPENDS
  engine/headers/*.cc engine/linux/*.cc dispatch/*.cc graph/*.cc io/*.cc policy/*.cc install.cc)
list(FILTER engine_sources EXCLUDE REGEX failed_results)
add_library(mxnet-extension SHARED ${engine_sources})
# Parsing MXNet's headers once for each file would take most of the build's time.
set_target_properties(mxnet-extension PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(mxnet-extension PRIVATE engine/linux)
include(engine/headers/use_headers.cmake)
target_compile_definitions(mxnet-extension PRIVATE
  ENGINE_BUILD_ID="${engine_build_id}" ENGINE_GCC_MAJOR=${engine_gcc_major})
# The engine's type information differs from ours. mxnet::Tuple swaps its unused elements too.
target_compile_options(mxnet-extension PRIVATE -fno-sanitize=vptr -Wno-uninitialized -Wno-maybe-uninitialized)
target_link_libraries(mxnet-extension PRIVATE operators ${CMAKE_DL_LIBS})
# MXNet's symbols stay undefined: the engine links to this library, not the other way round.
target_link_options(mxnet-extension PRIVATE ${sanitizers}
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/exports.map" LINKER:--gc-sections)
set_target_properties(mxnet-extension PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS mxnet-extension LIBRARY DESTINATION lib)
