# Import libraries for the bridge and for Microsoft's OpenMP runtime, made from lists of names.
# The one has none that serves every BLAS (see toolchains/win-64.cmake), and the other none at all.
function(import_from target dll)
  list(JOIN ARGN "\n" names)
  file(CONFIGURE OUTPUT ${dll}.def CONTENT "LIBRARY \"${dll}.dll\"\nEXPORTS\n${names}\n")
  execute_process(COMMAND "${CMAKE_DLLTOOL}" -d ${dll}.def -l lib${dll}.a
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
  add_library(${target} INTERFACE IMPORTED)
  target_link_libraries(${target} INTERFACE "${PROJECT_BINARY_DIR}/lib${dll}.a")
endfunction()

execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -E -P -x c++ "${native_dir}/bridges/blas/bridge.h"
  OUTPUT_VARIABLE declarations COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "mxblas_[a-z0-9_]+" routines "${declarations}")
import_from(mxnet::blas mxnet-blas ${routines})
configure_file("${native_dir}/bridges/blas/bridge.h" include/mxnet-blas/bridge.h COPYONLY)
target_include_directories(mxnet::blas INTERFACE "${PROJECT_BINARY_DIR}/include")

import_from(OpenMP::OpenMP_CXX vcomp140
  _vcomp_fork _vcomp_set_num_threads omp_get_max_threads omp_get_thread_num omp_in_parallel)
target_compile_options(OpenMP::OpenMP_CXX INTERFACE -fopenmp)
