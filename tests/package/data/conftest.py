"""Images made without an imaging library."""

import struct
import zlib

import numpy as np
import pytest


def _png(pixels, claimed=None, exif=b""):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    height, width = claimed or pixels.shape[:2]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    header += chunk(b"eXIf", exif) if exif else b""
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _grey_jpeg(width, height):
    """Every block is two zero bits: no change in level, and no detail."""
    segments = [
        (0xDB, b"\0" + b"\1" * 64),
        (0xC0, struct.pack(">BHH", 8, height, width) + b"\1\1\x11\0"),
        *((0xC4, table + b"\1" + bytes(16)) for table in (b"\0", b"\x10")),
        (0xDA, b"\1\1\0\0\x3f\0"),
    ]
    header = b"".join(struct.pack(">BBH", 255, kind, len(s) + 2) + s for kind, s in segments)
    return b"\xff\xd8" + header + bytes(16) + b"\xff\xd9"


@pytest.fixture
def grey_jpeg():
    return _grey_jpeg


@pytest.fixture
def png():
    return _png


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(0, 256, (8, 12, 3), dtype="uint8")
