enable_language(CXX)
set(share "${mxnet_DIR}/../../../share/mxnet")

add_library(triple MODULE triple.cc "${share}/src/lib_api.cc")
target_include_directories(triple PRIVATE "${share}/include")
target_compile_features(triple PRIVATE cxx_std_11)
