# Compiles for Windows with conda-forge's MinGW GCC, which targets the UCRT.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++)
# Linking a program needs a manifest object that not every build of the toolchain has in place.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# No MinGW runtime DLL is needed, and equal sources give equal bytes.
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-static-libgcc -s -Wl,--no-insert-timestamp")

if(BLAS_IMPL STREQUAL "openblas")
  # MinGW links to a DLL directly, so the run-time package is enough.
  set(BLAS_LIBRARY "${CMAKE_INSTALL_PREFIX}/bin/openblas.dll" CACHE FILEPATH "")
elseif(BLAS_IMPL STREQUAL "mkl")
  # One of MKL's dependencies has an activation script with CRLF line ends, which stops a build on
  # Linux. The bridge imports one function only, so an import library for that stands in.
  set(BLAS_LIBRARY "${CMAKE_BINARY_DIR}/libmkl_rt.a" CACHE FILEPATH "")
  file(WRITE "${CMAKE_BINARY_DIR}/mkl_rt.def" "LIBRARY \"mkl_rt.2.dll\"\nEXPORTS ilaver_\n")
  execute_process(COMMAND x86_64-w64-mingw32-dlltool -d mkl_rt.def -l libmkl_rt.a
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
endif()
