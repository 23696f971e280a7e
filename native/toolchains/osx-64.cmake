# Cross-compiles the bridge for macOS with zig, which brings libSystem's headers: no Apple SDK.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER zig cc -target x86_64-macos.10.13)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -s)
# CMake insists on this tool, but the library is linked with its final names and never needs it.
set(CMAKE_INSTALL_NAME_TOOL false)

if(BLAS_IMPL STREQUAL "accelerate")
  set(BLAS_LIBRARY "${CMAKE_CURRENT_LIST_DIR}/Accelerate.tbd" CACHE FILEPATH "")
endif()
