"""Read which GPUs an engine has code for, and which cuDNN it expects."""

import re
import struct
from pathlib import Path

from . import elf
from .errors import RepackError

FATBIN_MAGIC = 0xBA55ED50
FATBIN = struct.Struct("<I2xHQ")  # magic, header size, size of the entries
ENTRY = struct.Struct("<H2xIQ12xI")  # kind, header size, payload size, architecture
PTX, MACHINE_CODE = 1, 2
CUDNN_CHECK = "_ZN5mxnet7Context14CuDNNLibChecksEv"
# A call, which is to cudnnGetVersion, and then `cmp $constant, %rax`.
CUDNN_COMPARISON = re.compile(rb"\xe8....\x48\x3d(....)", re.DOTALL)


def cudnn_version(path: Path) -> int | None:
    """The version (8500 for 8.5.0) with which the engine compares the loaded cuDNN's."""
    with path.open("rb") as stream:
        file = elf.parse(stream)
        function = file.get_section_by_name(".gnu.hash").get_symbol(CUDNN_CHECK)
        if function is None:
            return None
        stream.seek(next(file.address_offsets(function["st_value"])))
        found = CUDNN_COMPARISON.findall(stream.read(function["st_size"]))
    return int.from_bytes(found[0], "little") if len(found) == 1 else None


def architectures(path: Path) -> tuple[list[int], list[int]]:
    """Return the compute capabilities (86 for 8.6) that have machine code, and those with PTX."""
    found: set[tuple[int, int]] = set()
    with path.open("rb") as stream:
        section = elf.parse(stream).get_section_by_name(".nv_fatbin")
        if section is None:
            raise RepackError(f"{path.name} holds no GPU code, but its row is a CUDA row")
        position = section["sh_offset"]
        section_end = position + section["sh_size"]
        while position < section_end:
            stream.seek(position)
            magic, header_size, size = FATBIN.unpack(stream.read(FATBIN.size))
            if magic != FATBIN_MAGIC:
                raise RepackError(f"{path.name} has an unknown fat binary at offset {position:#x}")
            position += header_size
            fatbin_end = position + size
            while position < fatbin_end:
                stream.seek(position)
                kind, header_size, size, architecture = ENTRY.unpack(stream.read(ENTRY.size))
                found.add((kind, architecture))
                position += header_size + size
    return (
        sorted(architecture for kind, architecture in found if kind == MACHINE_CODE),
        sorted(architecture for kind, architecture in found if kind == PTX),
    )
