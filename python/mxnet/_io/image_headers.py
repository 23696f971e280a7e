"""What an image says of itself, for the formats that the engine decodes on every platform.

Linux's record iterators have the same rules in native/extension/io/image_header.cc.
"""

import re
import struct
from contextlib import suppress
from typing import NamedTuple

_JPEG_MARKER = re.compile(rb"\xff([^\x00\xff])")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_WITHOUT_LENGTH = {0x01, *range(0xD0, 0xDA)}
_JPEG_SCAN, _JPEG_METADATA, _JPEG_IGNORED = 0xDA, 0xE1, 0xEF
_JPEG_END = b"\xff\xd9"
_EXIF = b"Exif\0\0"

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _COLOURS = 256, 257, 258, 259, 262
_ORIENTATION, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 274, 338, 339
# The tags of the offsets and lengths of strips, and of tiles.
_TIFF_EXTENTS = ((273, 279), (324, 325))
_TIFF_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "H", 9: "I", 16: "Q"}
_DAMAGE = (struct.error, LookupError, OverflowError)


class Header(NamedTuple):
    format: str
    width: int = 0  # 0 if the header itself is cut short
    height: int = 0
    truncated: bool = True
    orientation: int = 1  # as in EXIF, where 1 is upright
    # Bytes by their places, which make OpenCV give the pixels as they are stored.
    edits: tuple[tuple[int, int], ...] = ()
    oddity: str = ""  # what OpenCV would decode wrongly
    compression: int = 1  # TIFF's number for it

    def as_stored(self, data: bytes) -> bytes:
        if not (self.edits or self.truncated):
            return data
        edited = bytearray(data)
        for place, byte in self.edits:
            edited[place] = byte
        # Without its end marker, the rest of a JPEG would be whatever was in memory.
        return bytes(edited) + _JPEG_END * self.truncated


def read(data: bytes) -> Header | None:
    for signatures, name, parse in _FORMATS:
        if data.startswith(signatures):
            try:
                return parse(data)
            except _DAMAGE:
                return Header(name)
    return None


class _Tags:
    """The integers in the first directory of a TIFF file, or of EXIF data."""

    def __init__(self, data: bytes) -> None:
        self._data, self._order = data, "<" if data.startswith(b"II") else ">"
        word, count_type, first = ("Q", "Q", 8) if 43 in data[2:4] else ("I", "H", 4)
        (directory,) = self._unpack(word, first)
        self._fields: dict[int, tuple[str, int]] = {}
        for index in range(*self._unpack(count_type, directory)):
            entry = directory + struct.calcsize(count_type) + index * (4 + 2 * first)
            tag, kind, length, offset = self._unpack(f"HH{word}{word}", entry)
            if code := _TIFF_INTEGERS.get(kind):
                inline = length * struct.calcsize(code) <= first
                place = entry + 4 + first if inline else offset
                self._fields.setdefault(tag, (f"{length}{code}", place))

    def all(self, tag: int) -> tuple[int, ...]:
        return self._unpack(*self._fields[tag]) if tag in self._fields else ()

    def one(self, tag: int, default: int = 0) -> int:
        return (*self.all(tag), default)[0]

    def lowest_byte(self, tag: int) -> int:
        layout, place = self._fields[tag]
        return place + (struct.calcsize(layout[-1]) - 1 if self._order == ">" else 0)

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._order + layout, self._data, offset)


def _orientation(exif: bytes, xmp: bytes) -> int:
    """EXIF counts before XMP. Damage in either spoils no image."""
    with suppress(*_DAMAGE):
        if exif and (found := _Tags(exif.removeprefix(_EXIF)).one(_ORIENTATION)):
            return found
    stated = re.search(rb'tiff:Orientation(="|>)([0-9])', xmp) if xmp else None
    return int(stated[2]) if stated else 1


def _jpeg(data: bytes) -> Header:
    position, exif, xmp = 2, b"", b""
    sizes: list[tuple[int, ...]] = []
    edits = []
    while (marker := _JPEG_MARKER.search(data, position)) and marker[1][0] != _JPEG_SCAN:
        kind, position = marker[1][0], marker.end()
        if kind in _JPEG_WITHOUT_LENGTH:
            continue
        end = position + struct.unpack_from(">H", data, position)[0]
        if kind in _JPEG_FRAMES:
            sizes.append(struct.unpack_from(">HH", data, position + 3))
        elif kind == _JPEG_METADATA:
            body = data[position + 2 : end]
            exif = exif or (body if body.startswith(_EXIF) else b"")
            xmp = body if body.startswith(b"http://ns.adobe.com/xap/1.0/\0") else xmp
            edits.append((position - 1, _JPEG_IGNORED))
        position = end
    height, width = sizes[0]
    truncated = not marker or data.rfind(_JPEG_END, position) < 0
    return Header("JPEG", width, height, truncated, _orientation(exif, xmp), tuple(edits))


def _png(data: bytes) -> Header:
    width, height = struct.unpack_from(">II", data, 16)
    position, exif, xmp, kind = 8, b"", b"", b""
    while kind != b"IEND" and position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind == b"eXIf":
            exif = data[position + 8 : position + 8 + length]
        elif data.startswith(b"XML:com.adobe.xmp\0", position + 8):
            xmp = data[position + 8 : position + 8 + length]
        position += 12 + length
    return Header("PNG", width, height, kind != b"IEND", _orientation(exif, xmp))


def _bmp(data: bytes) -> Header:
    start, header_size = struct.unpack_from("<II", data, 10)
    layout = "<HHxxH" if header_size == 12 else "<iixxHI"
    width, height, bits, *compression = map(abs, struct.unpack_from(layout, data, 18))
    if compression in ([], [0], [3]):
        length = (width * bits + 31) // 32 * 4 * height
    else:
        (length,) = struct.unpack_from("<I", data, 34)
    has_masks = bits == 32 and compression == [3]
    is_odd = has_masks and struct.unpack_from("<3I", data, 54) != (0xFF0000, 0xFF00, 0xFF)
    oddity = "unusual channel masks" * is_odd
    return Header("BMP", width, height, len(data) < start + length, oddity=oddity)


def _tiff(data: bytes) -> Header:
    tags = _Tags(data)
    truncated = any(
        offset + length > len(data)
        for offsets, lengths in _TIFF_EXTENTS
        for offset, length in zip(tags.all(offsets), tags.all(lengths), strict=False)
    )
    orientation = tags.one(_ORIENTATION, 1)
    # libtiff would mirror each strip by itself, and multiply the colours by their alpha.
    harmful = {_ORIENTATION: orientation != 1, _EXTRA_SAMPLES: tags.one(_EXTRA_SAMPLES) == 2}
    edits = tuple((tags.lowest_byte(tag), 1) for tag, applies in harmful.items() if applies)
    is_odd = tags.one(_SAMPLE_FORMAT, 1) != 1 or tags.one(_BITS) > 16 or tags.one(_COLOURS) > 6
    size, oddity = (tags.one(_WIDTH), tags.one(_HEIGHT)), "unusual samples" * is_odd
    return Header("TIFF", *size, truncated, orientation, edits, oddity, tags.one(_COMPRESSION, 1))


_FORMATS = (
    ((b"\xff\xd8\xff",), "JPEG", _jpeg),
    ((b"\x89PNG",), "PNG", _png),
    ((b"BM",), "BMP", _bmp),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF", _tiff),
)
