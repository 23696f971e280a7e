"""The third-party code that may be linked into the engine, and how to recognise each part."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    name: str
    # An SPDX expression, and the file of licenses/engine that has its text.
    license: str
    text: str
    # Bytes that the binary holds only if the part is in it.
    marker: bytes
    # Bytes that stand before the version, and a pattern for what follows them.
    version_label: bytes | None = None
    version_pattern: bytes = rb"(\d+(?:\.\d+)+)"


# MXNet's own source, with what licenses/engine/mxnet-subcomponents.txt lists.
MXNET_LICENSE = "Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND MIT"

_OPENCV_REPORT = b"General configuration for OpenCV "
_EIGEN_LINE = b"Eigen:                       YES (ver "
_SUBCOMPONENTS = "mxnet-subcomponents.txt"

PARTS = (
    Part("concurrentqueue", "BSD-2-Clause AND Zlib", "concurrentqueue.txt", b"moodycamel"),
    Part("cub", "BSD-3-Clause", "thrust-and-cub.txt", b"_ZN3cub11EmptyKernel"),
    Part("eigen", "MPL-2.0", "eigen.txt", _EIGEN_LINE, _EIGEN_LINE),
    Part("intel-ipp", "LicenseRef-Intel-IPP", "intel-ipp.txt", b"!ippiMeanHint || !ippiMean"),
    Part("intgemm", "MIT", _SUBCOMPONENTS, b"_contrib_intgemm_fully_connected"),
    Part("ittnotify", "BSD-3-Clause", "onednn.txt", b"__itt_api_version"),
    Part("jasper", "JasPer-2.0", "jasper.txt", b"Creator: JasPer Version"),
    Part(
        "libjpeg",
        "IJG",
        "libjpeg.txt",
        b"Thomas G. Lane, Guido Vollbeding\0",
        b"Thomas G. Lane, Guido Vollbeding\0",
        rb"\0*(\d+[a-z]?) +\d+-\w+-\d{4}",
    ),
    Part(
        "libjpeg-turbo",
        "IJG AND BSD-3-Clause AND Zlib",
        "libjpeg-turbo.txt",
        b"libjpeg-turbo version ",
        b"libjpeg-turbo version ",
    ),
    Part("libpng", "Libpng", "libpng.txt", b"libpng error: %s", b"libpng version "),
    Part(
        "libtiff",
        "libtiff",
        "libtiff.txt",
        b"TIFFReadDirectory",
        b"TIFF:                        ",
        rb"[^\n]*\(ver \d+ [-/] (\d+(?:\.\d+)+)\)",
    ),
    Part("libwebp", "BSD-3-Clause", "libwebp.txt", b"WebP files (*.webp)"),
    Part("onednn", "Apache-2.0 AND BSL-1.0", "onednn.txt", b"dnnl_verbose,info"),
    Part("opencv", "BSD-3-Clause", "opencv.txt", b"opencv2/core/mat.inl.hpp", _OPENCV_REPORT),
    Part("openexr", "BSD-3-Clause", "openexr.txt", b"OpenEXR Image files (*.exr)"),
    Part("protobuf", "BSD-3-Clause", "protobuf.txt", b"google/protobuf/stubs/common.cc"),
    Part("ps-lite", "Apache-2.0", _SUBCOMPONENTS, b"ps-lite/include/ps/internal/van.h"),
    Part(
        "thrust", "Apache-2.0 AND BSL-1.0", "thrust-and-cub.txt", b"N6thrust6system12system_error"
    ),
    Part("xbyak", "BSD-3-Clause", "onednn.txt", b"N5Xbyak13CodeGenerator"),
    Part("xbyak_aarch64", "Apache-2.0", "onednn.txt", b"N13Xbyak_aarch6413CodeGenerator"),
    Part(
        "zeromq",
        "LGPL-3.0-or-later WITH Independent-modules-exception",
        "zeromq.txt",
        b"zmq_ctx_new",
        b"/staticdeps/libzmq-",
    ),
    Part("zlib", "Zlib", "zlib.txt", b"Jean-loup Gailly and Mark Adler", b" inflate "),
)
