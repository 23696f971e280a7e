"""Read which GPUs an engine has code for."""

import struct
from pathlib import Path

from . import elf
from .errors import RepackError

FATBIN_MAGIC = 0xBA55ED50
FATBIN = struct.Struct("<I2xHQ")  # magic, header size, size of the entries
ENTRY = struct.Struct("<H2xIQ12xI")  # kind, header size, payload size, architecture
PTX, MACHINE_CODE = 1, 2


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
