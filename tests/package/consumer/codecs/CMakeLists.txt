# The program also links a libjpeg of another ABI, as one that uses Debian's would.
add_library(other_libjpeg SHARED other_libjpeg.c)
target_link_options(other_libjpeg PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/other_libjpeg.map")

# codec_bindings.py runs it.
add_executable(decode_images decode_images.c)
target_link_options(decode_images PRIVATE "LINKER:--no-as-needed")
target_link_libraries(decode_images PRIVATE other_libjpeg mxnet::mxnet)
