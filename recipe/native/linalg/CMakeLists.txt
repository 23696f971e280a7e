cmake_minimum_required(VERSION 3.21)
project(batched_linalg LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror)

find_package(mxnet-blas CONFIG REQUIRED)
find_package(OpenMP REQUIRED)

add_library(batched_linalg STATIC
  src/blas.cc src/orthogonal.cc src/parallel.cc src/routines.cc src/schedule.cc)
target_include_directories(batched_linalg PUBLIC include)
target_link_libraries(batched_linalg PRIVATE mxnet::blas OpenMP::OpenMP_CXX)
