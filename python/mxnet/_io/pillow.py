"""Decode with Pillow, which is optional."""

import importlib
import io
from typing import Any

import numpy as np

from . import image_checks
from .errors import DataError

HOW_TO_INSTALL = "install Pillow (conda install pillow, or pip install pillow)"


def installed() -> bool:
    try:
        importlib.import_module("PIL.Image")
    except ImportError:
        return False
    return True


def decode(name: str, data: bytes, mode: str | None, upright: bool = False) -> np.ndarray | None:
    """The first frame as bytes in `mode` ("L", "RGB", or None for the channels that it has).

    None if Pillow does not know the format.
    """
    library = importlib.import_module("PIL.Image")
    try:
        image = library.open(io.BytesIO(data))
        image_checks.check_size(name, *image.size)
        image.load()
        if upright:
            image = importlib.import_module("PIL.ImageOps").exif_transpose(image)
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
