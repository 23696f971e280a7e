"""Decide, before anything is allocated, whether an image may be decoded and by what."""

import os
import re
import warnings

from mxnet.base import _LIB

from .._conda import engine
from . import image_headers
from .errors import DataError
from .image_headers import Header

LIMIT_VARIABLE = "MXNET_MAX_IMAGE_PIXELS"
TOLERANCE_VARIABLE = "MXNET_LOAD_TRUNCATED_IMAGES"
# Pillow's, which also warns of half as many.
_DEFAULT_LIMIT = 178_956_970
_ENGINES_LIMIT = 1 << 30
# With a compression that libtiff has never heard of, OpenCV returns garbage and no error.
# Every engine's libtiff has heard of these.
_TIFF_COMPRESSIONS = {*range(1, 9), 32766, 32771, 32773, 32809, 32909, 32946, 34676, 34677, 34925}
_OTHER_FORMATS = {
    rb"RIFF....WEBP": "WebP",
    rb"GIF8[79]a": "GIF",
    rb"....ftypavi[fs]": "AVIF",
    rb"....ftyp(hei[cx]|mif1)": "HEIF",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "JPEG 2000",
    rb"P[1-6]\s": "Netpbm",
}


def pixel_limit() -> int:
    text = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_LIMIT)
    if not re.fullmatch(r"\s*0*[1-9][0-9]*\s*", text):
        raise DataError(f"{LIMIT_VARIABLE} must be a positive integer, not {text!r}")
    return int(text)


def check_size(name: str, width: int, height: int) -> None:
    if width * height > (limit := pixel_limit()):
        raise DataError(
            f"{name} claims {width}x{height} pixels, more than the limit of {limit}; "
            f"set {LIMIT_VARIABLE} to change it"
        )


def tolerates_truncation() -> bool:
    return os.environ.get(TOLERANCE_VARIABLE) == "1"


def inspect(name: str, data: bytes) -> Header | None:
    """Refuse an image that is too large, or truncated."""
    if not data:
        raise DataError(f"{name} is empty")
    header = image_headers.read(data)
    if header:
        check_size(name, header.width, header.height)
        if 2 * header.width * header.height > _DEFAULT_LIMIT and LIMIT_VARIABLE not in os.environ:
            notice = f"{name} has {header.width}x{header.height} pixels, and may be a hoax"
            warnings.warn(f"{notice}; set {LIMIT_VARIABLE} to allow it", stacklevel=4)
    if (header.truncated if header else _other_is_truncated(data)) and not tolerates_truncation():
        raise DataError(
            f"Decoding failed: {name} is truncated, and ends before its last pixel. Replace it, "
            f"or set {TOLERANCE_VARIABLE}=1 to decode what is there"
        )
    return header


def _other_is_truncated(data: bytes) -> bool:
    if re.match(rb"RIFF....WEBP", data, re.DOTALL):
        return len(data) < 8 + int.from_bytes(data[4:8], "little")
    # A GIF's last block and its trailer; what some programs append after that is short.
    return data.startswith(b"GIF8") and b"\0;" not in data[-4096:]


def suits_engine(header: Header) -> bool:
    """False where the engine would go wrong without saying so at once."""
    if header.oddity or not 0 < header.width * header.height <= _ENGINES_LIMIT:
        return False
    if header.truncated:
        return header.format == "JPEG"
    return header.compression in _TIFF_COMPRESSIONS or _libtiff_has(header.compression)


def has_current_decoder(header: Header) -> bool:
    """The engine's others are frozen, or for TIFF are driven by much frozen code."""
    return engine.system() == "linux" and header.format in ("JPEG", "PNG")


def _libtiff_has(compression: int) -> bool:
    """Where the engine hides its libtiff, that is an old one."""
    ask = getattr(_LIB, "TIFFIsCODECConfigured", None)
    return bool(ask and compression < 1 << 16 and ask(compression))


def describe(data: bytes) -> str:
    """What kind of image this is, for a message."""
    if header := image_headers.read(data):
        if header.truncated:
            return f"a truncated {header.format}"
        scheme = f" with compression {header.compression}" if header.format == "TIFF" else ""
        return f"a {header.format}{f' with {header.oddity}' if header.oddity else scheme}"
    names = (name for start, name in _OTHER_FORMATS.items() if re.match(start, data, re.DOTALL))
    return next((f"in the {name} format" for name in names), "in an unknown format")
