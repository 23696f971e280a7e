"""Crop, scale and encode an image.

OpenCV does it if it is installed, which gives the records of MXNet's script; otherwise Pillow.
"""

from argparse import Namespace

import mxnet.image as image
import mxnet.ndarray as nd
import mxnet.recordio as recordio
import numpy as np

from .. import opencv_arrays, pillow
from ..errors import MXNetError


class MissingLibrary(MXNetError):
    pass


def require_library() -> None:
    if not (recordio.cv2 or pillow.installed()):
        raise MissingLibrary(
            f"to encode images, {pillow.HOW_TO_INSTALL}; or store them as they are with "
            "--pass-through"
        )


def recode(name: str, data: bytes, options: Namespace) -> bytes:
    pixels = opencv_arrays.decode(name, data, options.color)
    if not recordio.cv2:
        pixels = opencv_arrays.swap_red_and_blue(pixels) if pixels.ndim > 2 else pixels[..., None]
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
