# Compiles mxnet-extension against the wheel's headers.
target_include_directories(mxnet-extension SYSTEM PRIVATE "${CMAKE_CURRENT_LIST_DIR}/include"
  "${MXNET_WHEEL_DIR}/mxnet/include" "${MXNET_WHEEL_DIR}/mxnet/include/mkldnn")
target_compile_definitions(mxnet-extension PRIVATE
  STOCK_OPERATORS=""
  MXNET_USE_MKLDNN=1
  # No type that crosses into the engine changes its layout with CUDA or the BLAS.
  MSHADOW_STAND_ALONE=1 MSHADOW_USE_SSE=0 MSHADOW_USE_F16C=0 DMLC_LOG_STACK_TRACE=0)
# engine/ reads private members of the classes in those headers.
target_compile_options(mxnet-extension PRIVATE -fno-access-control)
