"""Decode as `cv2.imdecode` does, to NumPy in BGR order, but by the rules of our other readers."""

import re

import mxnet.recordio as recordio
import numpy as np

from . import image_checks, images, pillow
from .errors import DataError

_PILLOW_MODES = {1: "RGB", 0: "L", -1: None}
_ANY_DEPTH, _IGNORE_ORIENTATION = 2, 128


def decode(name: str, data: bytes, color: int) -> np.ndarray:
    header = image_checks.inspect(name, data)
    # Only OpenCV keeps more than 8 bits. Otherwise Pillow goes first with the formats whose size
    # and orientation we cannot tell.
    keeps_depth = (color < 0 or color & _ANY_DEPTH) and not re.match(b"RIFF|....ftyp", data, re.S)
    if header:
        is_deep = header.format == "TIFF" and keeps_depth and not header.truncated
        suits = image_checks.suits_engine(header) or is_deep
    else:
        suits = keeps_depth or not pillow.installed()
    if recordio.cv2 and suits:
        stored = np.frombuffer(header.as_stored(data) if header else data, np.uint8)
        pixels = recordio.cv2.imdecode(stored, color | _IGNORE_ORIENTATION * bool(header))
        if pixels is not None:
            turns = color < 0 or not color & _IGNORE_ORIENTATION
            return images.upright(pixels, header.orientation if header and turns else 1)
    problem = f"{name} is {image_checks.describe(data)}, and cannot be decoded"
    if not pillow.installed():
        raise DataError(f"{problem}; {pillow.HOW_TO_INSTALL} for more formats")
    pixels = pillow.decode(name, data, _PILLOW_MODES.get(color, "RGB"))
    if pixels is None:
        raise DataError(problem)
    return swap_red_and_blue(pixels) if pixels.shape[2] > 1 else pixels[..., 0]


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels[..., [2, 1, 0, 3][: pixels.shape[2]]])
