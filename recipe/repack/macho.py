"""Point the macOS engine's Accelerate imports at the bridge.

Only load commands change, in place: tools that rewrite the whole file crash on this one, or drop
some of its bindings.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

from . import bridge
from .errors import RepackError

ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Versions/A/Accelerate"
BRIDGE = b"@rpath/libmxnet-blas.dylib"
RPATH = b"@loader_path"
SYSTEM_FOLDERS = ("/usr/lib/", "/System/Library/")

MAGIC = 0xFEEDFACF
HEADER = struct.Struct("<I12xII8x")  # magic, number of commands, their size
COMMAND_TOTALS_OFFSET = 16
COMMAND = struct.Struct("<II")  # kind, size
DYLIB = struct.Struct("<8xI12x")  # offset of the name
SYMTAB = struct.Struct("<8xIII")  # offset of the symbols, their number, offset of the names
SYMBOL = struct.Struct("<IBxH8x")  # name, type, description
LC_SYMTAB, LC_CODE_SIGNATURE, LC_RPATH = 0x2, 0x1D, 0x8000001C
LOADS_LIBRARY = {0xC, 0x80000018, 0x8000001F, 0x80000023}  # plain, weak, re-exported, upward
UNDEFINED_EXTERNAL = 0x01


@dataclass(frozen=True)
class Command:
    kind: int
    offset: int
    size: int


class Engine:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        if not self.data.startswith(struct.pack("<I", MAGIC)):
            raise RepackError(f"{path.name} is not a 64-bit Mach-O file of one architecture")
        _, count, self.commands_size = HEADER.unpack_from(self.data)
        self.commands: list[Command] = []
        offset = HEADER.size
        for _ in range(count):
            kind, size = COMMAND.unpack_from(self.data, offset)
            self.commands.append(Command(kind, offset, size))
            offset += size
        self.libraries = {
            self.text(command.offset + DYLIB.unpack_from(self.data, command.offset)[0]): command
            for command in self.commands
            if command.kind in LOADS_LIBRARY
        }

    def text(self, offset: int) -> str:
        return self.data[offset : self.data.index(0, offset)].decode()

    def imports_from(self, library: str) -> set[str]:
        if library not in self.libraries:
            return set()
        ordinal = list(self.libraries).index(library) + 1
        (table,) = (command for command in self.commands if command.kind == LC_SYMTAB)
        start, count, names = SYMTAB.unpack_from(self.data, table.offset)
        symbols = SYMBOL.iter_unpack(self.data[start : start + count * SYMBOL.size])
        return {
            self.text(names + name).removeprefix("_")
            for name, kind, description in symbols
            if kind == UNDEFINED_EXTERNAL and description >> 8 == ordinal
        }


def rpath_command() -> bytes:
    size = 32
    return (struct.pack("<III", LC_RPATH, size, 12) + RPATH).ljust(size, b"\0")


def check(path: Path) -> None:
    engine = Engine(path)
    bridge.check_covers(engine.imports_from(ACCELERATE))
    for library in engine.libraries:
        if not library.startswith(SYSTEM_FOLDERS):
            raise RepackError(f"the engine needs {library}, which the recipe does not provide")
    if any(command.kind == LC_CODE_SIGNATURE for command in engine.commands):
        raise RepackError(f"{path.name} is signed, and relinking would break its signature")
    end = HEADER.size + engine.commands_size
    if any(engine.data[end : end + len(rpath_command())]):
        raise RepackError(f"{path.name} has no room for an rpath after its load commands")


def relink(path: Path) -> None:
    engine = Engine(path)
    slot, rpath = engine.libraries[ACCELERATE], rpath_command()
    # Versions of 0 accept any build of the bridge.
    load_bridge = struct.pack("<IIII8x", slot.kind, slot.size, DYLIB.size, 2) + BRIDGE
    totals = struct.pack("<II", len(engine.commands) + 1, engine.commands_size + len(rpath))
    with path.open("r+b") as stream:
        for offset, data in (
            (COMMAND_TOTALS_OFFSET, totals),
            (slot.offset, load_bridge.ljust(slot.size, b"\0")),
            (HEADER.size + engine.commands_size, rpath),
        ):
            stream.seek(offset)
            stream.write(data)
