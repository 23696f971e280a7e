"""The codecs inside a Linux engine, and whether conda-forge's libraries can stand in for them."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import RepackError


@dataclass(frozen=True)
class Codec:
    # As in licenses.py, and on conda-forge.
    name: str
    # The unversioned file in lib/, and the header that declares its public functions.
    library: str
    header: str
    # A function that every decode calls, and a pattern for all of the codec's symbols.
    entry: str
    symbols: str
    # Patterns for the part of the version that fixes the ABI: in OpenCV's build report, which
    # tells what the engine was compiled against, and in one of the library's headers.
    engine_abi: bytes
    abi_header: str
    library_abi: str


CODECS = (
    Codec(
        name="libjpeg-turbo",
        library="libjpeg.so",
        header="jpeglib.h",
        entry="jpeg_CreateDecompress",
        symbols=r"j(peg|init|simd|const|copy|div|round|zero)_\w+",
        engine_abi=rb" JPEG: .*\(ver (\d+)\)",
        abi_header="jconfig.h",
        library_abi=r"#define JPEG_LIB_VERSION +(\d+)",
    ),
    Codec(
        name="libpng",
        library="libpng.so",
        header="png.h",
        entry="png_create_read_struct",
        symbols=r"png_\w+",
        engine_abi=rb" PNG: .*\(ver (\d+\.\d+)",
        abi_header="png.h",
        library_abi=r'#define PNG_LIBPNG_VER_STRING +"(\d+\.\d+)',
    ),
    Codec(
        name="libtiff",
        library="libtiff.so",
        header="tiffio.h",
        entry="TIFFReadRGBAStrip",
        symbols=r"_?TIFF\w+|LogL(10|16|uv)\w+|XYZtoRGB24|uv_(de|en)code",
        engine_abi=rb" TIFF: .*\(ver \d+ [-/] (\d+)\.",
        abi_header="tiffvers.h",
        library_abi=r'"LIBTIFF, Version (\d+)\.',
    ),
    Codec(
        name="zlib",
        library="libz.so",
        header="zlib.h",
        entry="inflate",
        symbols=r"(adler32|crc32|deflate|inflate|gz|zlib)\w*|get_crc_table|zError|z_errmsg",
        engine_abi=rb" ZLib: .*\(ver (\d+)\.",
        abi_header="zlib.h",
        library_abi=r'#define ZLIB_VERSION +"(\d+)\.',
    ),
)

# tiffio.h declares these too, but they are not part of the shared library's interface.
_PRIVATE = re.compile(r"_TIFF|LogL|XYZto|uv_")
_REPORT_START, _REPORT_LENGTH = b"  Media I/O:", 2000


def check_abi(codec: Codec, engine: Path, prefix: Path) -> None:
    with engine.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        start = binary.find(_REPORT_START)
        report = binary[start : start + _REPORT_LENGTH]
    wanted = re.search(codec.engine_abi, report)
    offered = re.search(codec.library_abi, _header(codec, prefix, codec.abi_header))
    if wanted is None or offered is None:
        source = codec.abi_header if wanted else "the engine's OpenCV"
        raise RepackError(f"{source} does not say which ABI of {codec.name} it has")
    if wanted[1].decode() != offered[1]:
        raise RepackError(
            f"the engine was compiled against ABI {wanted[1].decode()} of {codec.name}, "
            f"but the host environment has ABI {offered[1]}"
        )


def public_names(codec: Codec, prefix: Path) -> set[str]:
    """All that code outside the codec can call: the words of its header, comments apart."""
    code = re.sub(r"/\*.*?\*/", "", _header(codec, prefix, codec.header), flags=re.DOTALL)
    return {word for word in re.findall(r"\w+", code) if not _PRIVATE.match(word)}


def _header(codec: Codec, prefix: Path, name: str) -> str:
    if not (path := prefix / "include" / name).is_file():
        raise RepackError(f"the engine exports {codec.name}; add it to libmxnet's host packages")
    return path.read_text(encoding="latin-1")
