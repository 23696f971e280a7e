"""Crop, scale and encode an image.

OpenCV does it if it is installed, which gives the records of MXNet's script; otherwise Pillow.
"""

from argparse import Namespace

import mxnet.image as image
import mxnet.ndarray as nd
import mxnet.recordio as recordio
import numpy as np

from .. import image_checks, image_headers, pillow
from ..errors import DataError, MXNetError

_PILLOW_MODES = {1: "RGB", 0: "L", -1: None}


class MissingLibrary(MXNetError):
    pass


def require_library() -> None:
    if not (recordio.cv2 or pillow.installed()):
        raise MissingLibrary(
            f"to encode images, {pillow.HOW_TO_INSTALL}; or store them as they are with "
            "--pass-through"
        )


def recode(name: str, data: bytes, options: Namespace) -> bytes:
    pixels = _decode(name, data, options.color)
    height, width = pixels.shape[:2]
    short = min(height, width)
    if options.center_crop:
        top, left = (height - short) // 2, (width - short) // 2
        pixels, height, width = pixels[top : top + short, left : left + short], short, short
    if options.resize:
        size = (width * options.resize // short, height * options.resize // short)
        if recordio.cv2:
            pixels = recordio.cv2.resize(pixels, size)
        else:
            pixels = image.imresize(nd.array(pixels, dtype=np.uint8), *size).asnumpy()
    if not recordio.cv2:
        return pillow.encode(pixels, options.encoding, options.quality)
    quality = min(options.quality, 9) if options.encoding == ".png" else options.quality
    return bytes(
        recordio.unpack(recordio.pack_img((0, 0, 0, 0), pixels, quality, options.encoding))[1]
    )


def _decode(name: str, data: bytes, color: int) -> np.ndarray:
    """In the channel order of the library that will encode it."""
    header = image_checks.inspect(name, data)
    if header and header.truncated and header.format == "JPEG":
        data += image_headers.JPEG_END
    # Pillow goes first with other formats, as it tells their size before it decodes them.
    if recordio.cv2 and (header or not pillow.installed()):
        pixels = recordio.cv2.imdecode(np.frombuffer(data, np.uint8), color)
        if pixels is not None:
            return np.asarray(pixels)
    problem = f"{name} is {image_checks.describe(data)}, and cannot be decoded"
    if not pillow.installed():
        raise DataError(f"{problem}; {pillow.HOW_TO_INSTALL} for more formats")
    pixels = pillow.decode(name, data, _PILLOW_MODES[color], upright=color >= 0)
    if pixels is None:
        raise DataError(problem)
    if recordio.cv2 and pixels.shape[2] > 1:
        return np.ascontiguousarray(pixels[..., [2, 1, 0, 3][: pixels.shape[2]]])
    return pixels
