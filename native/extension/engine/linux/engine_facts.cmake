# Reads a binary's GNU build ID, and the major version of the newest GCC that compiled any of it.
function(read_engine_facts binary build_id_variable gcc_major_variable)
  if(NOT EXISTS "${binary}")
    message(FATAL_ERROR "MXNET_WHEEL_DIR must be an unpacked Linux wheel: there is no ${binary}")
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C
      "${CMAKE_READELF}" --notes --string-dump=.comment "${binary}"
    OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)

  if(NOT facts MATCHES "Build ID: ([0-9a-f]+)")
    message(FATAL_ERROR "${binary} has no GNU build ID to pair with")
  endif()
  set(build_id "${CMAKE_MATCH_1}")
  set(${build_id_variable} "${build_id}" PARENT_SCOPE)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/reviewed_engines.txt" listed REGEX "^${build_id}")
  if(NOT listed)
    message(FATAL_ERROR "The engine with build ID ${build_id} is not in "
      "engine/linux/reviewed_engines.txt. docs/bumping.md says how to review it.")
  endif()

  string(REGEX MATCHALL "GCC: \\([^)]*\\) [0-9]+" compilers "${facts}")
  if(NOT compilers)
    message(FATAL_ERROR "${binary} does not say which GCC compiled it")
  endif()
  list(TRANSFORM compilers REPLACE ".* " "")
  list(SORT compilers COMPARE NATURAL ORDER DESCENDING)
  list(GET compilers 0 newest)
  set(${gcc_major_variable} "${newest}" PARENT_SCOPE)
endfunction()
