# Cross-compiles the bridge for Windows with conda-forge's gcc_impl_win-64, which targets the UCRT.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
# No MinGW runtime DLL is needed, and equal sources give equal bytes.
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-static-libgcc -s -Wl,--no-insert-timestamp")

# MinGW links to a DLL directly, so the run-time packages are enough.
file(GLOB openblas_dll "${CMAKE_INSTALL_PREFIX}/bin/openblas.dll")
file(GLOB mkl_dll "${CMAKE_INSTALL_PREFIX}/bin/mkl_rt.*.dll")
set(BLAS_LIBRARY "${${BLAS_IMPL}_dll}" CACHE FILEPATH "")
