"""`imdecode` and `imread`: by the engine where it can, and otherwise by Pillow."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mxnet.ndarray as nd
import numpy as np
from mxnet.context import cpu
from mxnet.util import is_np_array

from . import image_checks, image_headers, pillow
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
    if header and image_checks.suits_engine(header):
        # Without its end marker, the rest of a JPEG would be whatever was in memory.
        ending = image_headers.JPEG_END if header.truncated else b""
        with suppress(MXNetError):
            image = by_engine(data + ending, flag, to_rgb, out)
            if header.truncated:
                image.wait_to_read()
            return image
    if pillow.installed():
        pixels = pillow.decode(source, data, "RGB" if int(flag) else "L")
        if pixels is not None:
            as_rgb = str(to_rgb).lower() not in ("0", "false")
            image = _array(pixels if as_rgb else pixels[..., ::-1])
            return image if out is None else image.copyto(out)
    if not header:
        # The Windows engine knows a few more formats.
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


def _array(values: np.ndarray) -> Any:
    array = nd.array(values, cpu(), np.uint8)
    return array.as_np_ndarray() if is_np_array() else array
