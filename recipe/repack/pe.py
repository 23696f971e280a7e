"""Point the Windows engine's BLAS imports at the bridge."""

from pathlib import Path
from typing import Any

import pefile

from . import bridge
from .errors import RepackError

VENDORED_BLAS = b"libopenblas.dll"
BRIDGE = b"mxnet-blas.dll"
# What Windows and the recipe's run dependencies provide.
PROVIDED = {b"kernel32.dll", b"user32.dll", b"vcomp140.dll"}


def read_imports(path: Path) -> tuple[Any, dict[bytes, Any]]:
    try:
        image = pefile.PE(data=path.read_bytes(), fast_load=True)
    except pefile.PEFormatError as error:
        raise RepackError(f"{path.name} is not a readable DLL: {error}") from None
    image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
    return image, {entry.dll.lower(): entry for entry in image.DIRECTORY_ENTRY_IMPORT}


def check(path: Path) -> None:
    _, libraries = read_imports(path)
    blas = libraries.pop(VENDORED_BLAS, None)
    bridge.check_covers({symbol.name.decode() for symbol in blas.imports} if blas else set())
    for library in sorted(libraries.keys() - PROVIDED):
        raise RepackError(f"the engine needs {library.decode()}, which the recipe does not provide")


def checksum(data: bytes) -> int:
    """The PE checksum of a file whose own field is 0. pefile's takes ten seconds on the engine."""
    words = memoryview(data + bytes(len(data) % 2)).cast("H")
    return (sum(words) - 1) % 0xFFFF + 1 + len(data)


def relink(path: Path) -> None:
    image, libraries = read_imports(path)
    name = BRIDGE.ljust(len(VENDORED_BLAS), b"\0")
    image.set_bytes_at_rva(libraries[VENDORED_BLAS].struct.Name, name)
    image.OPTIONAL_HEADER.CheckSum = 0
    image.OPTIONAL_HEADER.CheckSum = checksum(bytes(image.write()))
    path.write_bytes(image.write())
