"""What an image says of itself, for the formats that the engine decodes on every platform."""

import re
import struct
from typing import NamedTuple

_JPEG_MARKER = re.compile(rb"\xff([^\x00\xff])")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_WITHOUT_LENGTH = {0x01, *range(0xD0, 0xDA)}
_JPEG_SCAN = 0xDA
JPEG_END = b"\xff\xd9"

_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_COMPRESSION = 256, 257, 259
# The tags of the offsets and lengths of strips, and of tiles.
_TIFF_EXTENTS = ((273, 279), (324, 325))
_TIFF_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "H", 9: "I", 16: "Q"}


class Header(NamedTuple):
    format: str
    width: int = 0  # 0 if the header itself is cut short
    height: int = 0
    truncated: bool = True
    compression: int = 1  # TIFF's number for it


def read(data: bytes) -> Header | None:
    for signatures, name, parse in _FORMATS:
        if data.startswith(signatures):
            try:
                return parse(data)
            except (struct.error, LookupError, OverflowError):
                return Header(name)
    return None


def _jpeg(data: bytes) -> Header:
    position = 2
    sizes: list[tuple[int, ...]] = []
    while marker := _JPEG_MARKER.search(data, position):
        kind, position = marker[1][0], marker.end()
        if kind == _JPEG_SCAN:
            height, width = sizes[0]
            return Header("JPEG", width, height, data.rfind(JPEG_END, position) < 0)
        if kind in _JPEG_FRAMES:
            sizes.append(struct.unpack_from(">HH", data, position + 3))
        if kind not in _JPEG_WITHOUT_LENGTH:
            position += struct.unpack_from(">H", data, position)[0]
    height, width = sizes[0]
    return Header("JPEG", width, height)


def _png(data: bytes) -> Header:
    width, height = struct.unpack_from(">II", data, 16)
    return Header("PNG", width, height, data.rfind(b"IEND", 0, -4) < 0)


def _bmp(data: bytes) -> Header:
    start, header_size = struct.unpack_from("<II", data, 10)
    layout = "<HHxxH" if header_size == 12 else "<iixxHI"
    width, height, bits, *compression = map(abs, struct.unpack_from(layout, data, 18))
    uncompressed = compression in ([], [0], [3])
    length = (width * bits + 31) // 32 * 4 * height if uncompressed else 0
    return Header("BMP", width, height, len(data) < start + length)


def _tiff(data: bytes) -> Header:
    order = "<" if data.startswith(b"II") else ">"
    big = 43 in data[2:4]
    word, count_type, first = ("Q", "Q", 8) if big else ("I", "H", 4)

    def unpack(layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(order + layout, data, offset)

    (directory,) = unpack(word, first)
    (count,) = unpack(count_type, directory)
    places: dict[int, tuple[str, int]] = {}
    for index in range(count):
        entry = directory + struct.calcsize(count_type) + index * (4 + 2 * first)
        tag, kind, length, offset = unpack(f"HH{word}{word}", entry)
        if kind in _TIFF_INTEGERS:
            inline = length * struct.calcsize(_TIFF_INTEGERS[kind]) <= first
            place = (f"{length}{_TIFF_INTEGERS[kind]}", entry + 4 + first if inline else offset)
            places.setdefault(tag, place)

    def values(tag: int, *default: int) -> tuple[int, ...]:
        return unpack(*places[tag]) if tag in places else default

    truncated = any(
        offset + length > len(data)
        for offsets, lengths in _TIFF_EXTENTS
        for offset, length in zip(values(offsets), values(lengths), strict=False)
    )
    width, height = values(_TIFF_WIDTH)[0], values(_TIFF_HEIGHT)[0]
    return Header("TIFF", width, height, truncated, values(_TIFF_COMPRESSION, 1)[0])


_FORMATS = (
    ((b"\xff\xd8\xff",), "JPEG", _jpeg),
    ((b"\x89PNG",), "PNG", _png),
    ((b"BM",), "BMP", _bmp),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF", _tiff),
)
