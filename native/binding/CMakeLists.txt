# libmxnet-python.so, a module for every CPython that we support. It links to neither Python nor the
# engine.
add_library(mxnet-python MODULE calls.cc)
target_include_directories(mxnet-python SYSTEM PRIVATE
  "${PYTHON_INCLUDE_DIR}" "${MXNET_WHEEL_DIR}/mxnet/include")
target_compile_definitions(mxnet-python PRIVATE Py_LIMITED_API=0x030A0000)
# Python ends a daemon thread as it waits for the GIL, and no destructor may run then.
target_compile_options(mxnet-python PRIVATE -O2 -Wall -Wextra -Werror -fno-exceptions)
install(TARGETS mxnet-python LIBRARY DESTINATION lib)
