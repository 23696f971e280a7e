cmake_minimum_required(VERSION 3.21)
project(mxnet-blas LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(MSVC)
  add_compile_options(/W3 /WX)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  # -O3 vectorises the search for non-finite input.
  add_compile_options(-O3 -Wall -Wextra -Werror)
endif()
add_compile_definitions(MXBLAS_BUILDING)
include_directories(.)

include(implementation.cmake)

add_library(mxnet-blas SHARED library.c complex.c ${BLAS_IMPL}.c)
target_link_libraries(mxnet-blas PRIVATE ${implementation})

set(precisions s d)
set(types float double)
foreach(precision type IN ZIP_LISTS precisions types)
  add_library(real-${precision} OBJECT
    real/routines.c real/cblas.c real/cholesky.c real/direct.c real/iterative.c real/lapacke.c)
  target_compile_definitions(real-${precision} PRIVATE PRECISION=${precision} T=${type})
  target_link_libraries(mxnet-blas PRIVATE real-${precision})
endforeach()

# Windows and macOS bind each import to one library, so there the engine keeps the plain names.
file(STRINGS exports.txt plain_names)
if(WIN32)
  list(TRANSFORM plain_names REPLACE "(.+)" "  \\1=mxblas_\\1\n")
  file(WRITE "${PROJECT_BINARY_DIR}/plain_names.def" "EXPORTS\n" ${plain_names})
  target_sources(mxnet-blas PRIVATE loader_windows.c "${PROJECT_BINARY_DIR}/plain_names.def")
  set_target_properties(mxnet-blas PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
elseif(APPLE)
  set(jumps "${PROJECT_BINARY_DIR}/plain_names.c")
  file(WRITE "${jumps}" "")
  foreach(name IN LISTS plain_names)
    file(APPEND "${jumps}" "__asm__(\".globl _${name}\\n_${name}: jmp _mxblas_${name}\");\n")
  endforeach()
  target_sources(mxnet-blas PRIVATE loader_macos.c "${jumps}")
  set_target_properties(mxnet-blas PROPERTIES INSTALL_RPATH @loader_path
    INSTALL_NAME_DIR @rpath BUILD_WITH_INSTALL_NAME_DIR ON)
else()
  target_sources(mxnet-blas PRIVATE loader_linux.c)
  target_link_libraries(mxnet-blas PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(mxnet-blas PROPERTIES INSTALL_RPATH $ORIGIN)
  if(BLAS_IMPL STREQUAL "openblas")
    find_package(OpenMP REQUIRED)
    target_link_libraries(mxnet-blas PRIVATE OpenMP::OpenMP_C)
  endif()
endif()

set_target_properties(mxnet-blas PROPERTIES EXPORT_NAME blas BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS mxnet-blas EXPORT mxnet-blas-config
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib
  INCLUDES DESTINATION include)
install(FILES bridge.h DESTINATION include/mxnet-blas)
install(EXPORT mxnet-blas-config NAMESPACE mxnet:: DESTINATION lib/cmake/mxnet-blas)
