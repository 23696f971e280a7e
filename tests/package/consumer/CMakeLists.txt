cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(mxnet 1.7 CONFIG REQUIRED)
enable_testing()

add_executable(batched_gemm batched_gemm.c)
target_link_libraries(batched_gemm PRIVATE mxnet::mxnet ${CMAKE_DL_LIBS})
add_test(NAME batched_gemm COMMAND batched_gemm)

# MXNet 1.7's libraries are written to another interface.
if(NOT WIN32)
  add_subdirectory(library)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(codecs)
endif()
