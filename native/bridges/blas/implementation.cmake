# Sets `implementation` to what the bridge links for BLAS_IMPL, or stops with the reason.

set(BLAS_IMPL "" CACHE STRING "The BLAS behind the bridge: openblas, mkl or accelerate")
set(BLAS_LIBRARY "" CACHE FILEPATH "For cross builds: the library of BLAS_IMPL to link")

if(NOT BLAS_IMPL MATCHES "^(openblas|mkl|accelerate)$")
  message(FATAL_ERROR "Unknown BLAS_IMPL '${BLAS_IMPL}': choose openblas, mkl or accelerate.")
elseif(BLAS_IMPL STREQUAL "accelerate" AND NOT APPLE)
  message(FATAL_ERROR "BLAS_IMPL accelerate exists only on macOS.")
elseif(BLAS_LIBRARY)
  if(NOT EXISTS "${BLAS_LIBRARY}")
    message(FATAL_ERROR "BLAS_LIBRARY for ${BLAS_IMPL} does not exist: ${BLAS_LIBRARY}")
  endif()
  set(implementation "${BLAS_LIBRARY}")
elseif(BLAS_IMPL STREQUAL "accelerate")
  set(implementation "-framework Accelerate")
elseif(BLAS_IMPL STREQUAL "mkl" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Linking would tie the bridge to one year's soname, so it loads the library by this link.
  add_compile_definitions(BLAS_FILE="libmkl_rt.so")
elseif(BLAS_IMPL STREQUAL "mkl")
  # The single dynamic library is the one that NumPy loads, so the process holds one MKL.
  set(MKL_LINK sdl)
  set(MKL_INTERFACE lp64)
  find_package(MKL CONFIG)
  if(NOT MKL_FOUND)
    message(FATAL_ERROR
      "BLAS_IMPL mkl needs MKLConfig.cmake: install mkl-devel, or set CMAKE_PREFIX_PATH.")
  endif()
  set(implementation MKL::mkl_rt)
else()
  find_package(OpenBLAS CONFIG)
  if(NOT OpenBLAS_FOUND)
    message(FATAL_ERROR
      "BLAS_IMPL openblas needs OpenBLASConfig.cmake: install openblas, or set CMAKE_PREFIX_PATH.")
  endif()
  # OpenBLAS's CMake build exports a target; its Makefile build only sets variables.
  if(TARGET OpenBLAS::OpenBLAS)
    set(implementation OpenBLAS::OpenBLAS)
  elseif(OpenBLAS_LIBRARIES)
    set(implementation ${OpenBLAS_LIBRARIES})
  else()
    message(FATAL_ERROR "${OpenBLAS_CONFIG} names no openblas library.")
  endif()
endif()
