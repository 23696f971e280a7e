cmake_minimum_required(VERSION 3.21)
project(mxnet-nccl LANGUAGES CXX)

option(WITH_NCCL "Pass calls on to NCCL; without it, build a stand-in that refuses them" ON)

add_library(mxnet-nccl SHARED)
target_compile_options(mxnet-nccl PRIVATE -Wall -Wextra -Werror)
set_target_properties(mxnet-nccl PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

if(WITH_NCCL)
  find_library(NCCL_LIBRARY libnccl.so.2)
  if(NOT NCCL_LIBRARY)
    message(FATAL_ERROR "WITH_NCCL needs libnccl.so.2: install nccl, or set CMAKE_PREFIX_PATH.")
  endif()
  target_sources(mxnet-nccl PRIVATE pass_through.cc)
  target_link_libraries(mxnet-nccl PRIVATE ${NCCL_LIBRARY})
else()
  target_sources(mxnet-nccl PRIVATE stand_in.cc)
endif()

install(TARGETS mxnet-nccl LIBRARY DESTINATION lib)
