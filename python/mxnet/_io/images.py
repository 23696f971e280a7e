"""`imdecode` and `imread`: by the engine where its decoder is current, and otherwise by Pillow."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mxnet.ndarray as nd
import numpy as np
from mxnet.context import cpu
from mxnet.util import is_np_array

from . import image_checks, pillow
from .errors import DataError, MXNetError, about_file


def read(filename: object, *args: Any, **options: Any) -> Any:
    path = os.fsdecode(filename) if isinstance(filename, bytes | os.PathLike) else str(filename)
    with about_file(path), open(path, "rb") as file:
        data = file.read()
    return _decode(path, data, *args, **options)


def decode(buffer: Any, *args: Any, **options: Any) -> Any:
    if isinstance(buffer, nd.NDArray):
        if buffer.dtype != np.uint8:
            raise DataError(f"Input needs to be uint8 buffer, not {np.dtype(buffer.dtype)}")
        buffer = buffer.asnumpy()
    data = buffer.tobytes() if isinstance(buffer, np.ndarray) else bytes(buffer)
    return _decode("the image", data, *args, **options)


def extensions(given: str | Iterable[str]) -> list[str]:
    """File name extensions in lower case and with their dot, however they were written."""
    return [
        "." + name.lower().lstrip("*.") for name in ([given] if isinstance(given, str) else given)
    ]


def by_engine(data: bytes, flag: Any = 1, to_rgb: Any = True, out: Any = None) -> Any:
    """A JPEG's or PNG's pixels are computed later, and an error in them comes up only then."""
    operator = nd.numpy._internal.cvimdecode if is_np_array() else nd._internal._cvimdecode
    return operator(_array(np.frombuffer(data, np.uint8)), flag=flag, to_rgb=to_rgb, out=out)


def _decode(
    source: str, data: bytes, /, flag: Any = 1, to_rgb: Any = True, out: Any = None, **_: Any
) -> Any:
    if int(flag) < 0:
        raise DataError(f"flag must be 0 for grey or 1 for colour, not {flag}")
    header = image_checks.inspect(source, data)
    is_current = header and image_checks.has_current_decoder(header)
    if header and image_checks.suits_engine(header) and (is_current or not pillow.installed()):
        with suppress(MXNetError):
            if header.orientation == 1 and not header.truncated:
                return by_engine(header.as_stored(data), flag, to_rgb, out)
            stored = by_engine(header.as_stored(data), flag, to_rgb).asnumpy()
            return _array(upright(stored, header.orientation), out)
    if pillow.installed():
        pixels = pillow.decode(source, data, "RGB" if int(flag) else "L")
        if pixels is not None:
            as_rgb = str(to_rgb).lower() not in ("0", "false")
            return _array(pixels if as_rgb else pixels[..., ::-1], out)
    elif not header and not re.match(rb"RIFF....WEBP.*?EXIF", data, re.DOTALL):
        # The Windows engine knows a few more formats, but not their orientations.
        try:
            image = by_engine(data, flag, to_rgb, out)
        except MXNetError:
            pass
        else:
            image_checks.check_size(source, image.shape[1], image.shape[0])
            return image
    problem = f"Decoding failed: {source} is {image_checks.describe(data)}"
    if header and header.truncated:
        raise DataError(problem)
    if pillow.installed():
        raise DataError(f"{problem}, and neither MXNet nor the installed Pillow can read it")
    raise DataError(f"{problem}, which MXNet cannot read by itself; {pillow.HOW_TO_INSTALL}")


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    down, across = (-1 if orientation in each else 1 for each in ((3, 4, 6, 7), (2, 3, 7, 8)))
    mirrored = pixels[::down, ::across]
    return np.ascontiguousarray(mirrored.swapaxes(0, 1) if 5 <= orientation <= 8 else mirrored)


def _array(values: np.ndarray, out: Any = None) -> Any:
    array = nd.array(values, cpu(), np.uint8)
    array = array.as_np_ndarray() if is_np_array() else array
    return array if out is None else array.copyto(out)
