"""Decode with Pillow, which is optional."""

import importlib
import io
import struct
from typing import Any

import numpy as np

from . import image_checks
from .errors import DataError

HOW_TO_INSTALL = "install Pillow (conda install pillow, or pip install pillow)"
_ORIENTATION = 274
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def installed() -> bool:
    try:
        importlib.import_module("PIL.Image")
    except ImportError:
        return False
    return True


def decode(name: str, data: bytes, mode: str | None) -> np.ndarray | None:
    """The first frame, upright, as bytes in `mode`: "L", "RGB", or None for its own channels.

    None if Pillow does not know the format.
    """
    library = importlib.import_module("PIL.Image")
    try:
        image = library.open(io.BytesIO(data))
        image_checks.check_size(name, *image.size)
        _load(image)
        image = _upright(library, image)
        if image.mode.startswith("I"):
            # Converting would clip 16 bits, where the engine keeps the upper 8.
            image = library.fromarray((np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8))
        pixels = np.asarray(image.convert(mode or _own_mode(image)))
    except library.UnidentifiedImageError:
        return None
    except library.DecompressionBombError as error:
        raise DataError(
            f"{name} has too many pixels for PIL.Image.MAX_IMAGE_PIXELS, a limit that applies "
            f"beside {image_checks.LIMIT_VARIABLE}: {error}"
        ) from None
    except (DataError, MemoryError, Warning):
        raise
    except Exception as error:  # Each of Pillow's plug-ins fails in its own way.
        kind = image_checks.describe(data)
        raise DataError(f"{name} is {kind}, and Pillow cannot decode it: {error}") from None
    return pixels.reshape(*pixels.shape[:2], -1)


def _load(image: Any) -> None:
    """Pillow's own switch for truncated files would change it for the whole process."""
    try:
        image.load()
    except OSError as error:
        if not (image_checks.tolerates_truncation() and "truncated" in str(error).lower()):
            raise
        image.tile = []


def _upright(library: Any, image: Any) -> Any:
    """`exif_transpose` would also copy the image, and fail to write some metadata back."""
    try:
        orientation = image.getexif().get(_ORIENTATION)
    except (SyntaxError, ValueError, struct.error):  # damage there spoils no pixel
        return image
    return (
        image.transpose(library.Transpose[_TURNS[orientation]]) if orientation in _TURNS else image
    )


def encode(pixels: np.ndarray, extension: str, quality: int) -> bytes:
    image = importlib.import_module("PIL.Image").fromarray(
        pixels[..., 0] if pixels.shape[2] == 1 else pixels
    )
    file = io.BytesIO()
    if extension == ".png":
        image.save(file, "PNG", compress_level=min(quality, 9))
    else:
        (image.convert("RGB") if image.mode == "RGBA" else image).save(
            file, "JPEG", quality=quality
        )
    return file.getvalue()


def _own_mode(image: Any) -> str:
    if "A" in image.getbands() or "transparency" in image.info:
        return "RGBA"
    return "L" if image.mode in ("1", "L", "F") else "RGB"
