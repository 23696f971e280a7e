# Cross-compiles for macOS with zig, which brings libSystem's headers: no Apple SDK.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER zig cc -target x86_64-macos.10.13)
# With conda-forge's C++ library, in place of a private copy of zig's.
set(CMAKE_CXX_COMPILER zig c++ -target x86_64-macos.11.0)
set(CMAKE_CXX_FLAGS_INIT "-nostdinc++ -nostdlib++ -I${CMAKE_INSTALL_PREFIX}/include/c++/v1")
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "${CMAKE_INSTALL_PREFIX}/lib/libc++.1.dylib")
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/ar" CONTENT "#!/bin/sh\nexec zig ar \"$@\"\n" @ONLY)
file(CHMOD "${CMAKE_BINARY_DIR}/ar" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
set(CMAKE_AR "${CMAKE_BINARY_DIR}/ar" CACHE FILEPATH "")
set(CMAKE_RANLIB true CACHE FILEPATH "")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -s)
# CMake insists on this tool, but the library is linked with its final names and never needs it.
set(CMAKE_INSTALL_NAME_TOOL false)

if(BLAS_IMPL STREQUAL "accelerate")
  set(BLAS_LIBRARY "${CMAKE_CURRENT_LIST_DIR}/Accelerate.tbd" CACHE FILEPATH "")
endif()
