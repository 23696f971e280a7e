"""Relink the Linux engine to the bridge, the NCCL library and our operators."""

import re
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from . import bridge
from .errors import RepackError

# conda-forge's floor, and what the recipe declares.
GLIBC_FLOOR = (2, 17)
REPLACED_LIBRARY = re.compile(r"lib(openblas|gfortran|quadmath|armpl\w*|amath|astring|nccl)[.-]")
# What the recipe's run dependencies, glibc and the NVIDIA driver provide.
PROVIDED_LIBRARY = re.compile(
    r"(ld-linux[\w-]+|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|gomp"
    r"|cuda|cudart|cudnn|cublas|cufft|curand|cusolver|cusparse|nvrtc|nvToolsExt))\.so"
)
NCCL_ROUTINES = {
    "ncclBcast",
    "ncclCommDestroy",
    "ncclCommInitAll",
    "ncclGroupEnd",
    "ncclGroupStart",
    "ncclReduce",
}
# GCC's start-up code imports this weakly, and calls it only for transactional memory.
SPARE_IMPORT = "_ITM_registerTMCloneTable"
INSTALL_OPERATORS = "mxnet_linalg_install"

SYMBOL = struct.Struct("<IBBHQQ")  # name, info, other, section, value, size
RELOCATION = struct.Struct("<QIIq")  # address, type, symbol, addend
DYNAMIC = struct.Struct("<qQ")  # tag, value
DT_NEEDED, DT_INIT_ARRAY, DT_FINI_ARRAY, DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ = 1, 25, 26, 27, 28
GLOBAL_FUNCTION = 0x12
POINTER_SIZE = 8


def parse(stream: BinaryIO) -> Any:
    try:
        return ELFFile(stream)  # type: ignore[no-untyped-call, unused-ignore]
    except ELFError as error:
        raise RepackError(f"{Path(stream.name).name} is not a readable ELF file: {error}") from None


class Engine:
    """The dynamic tables of an engine. They are read in bulk, as they hold some 100,000 entries."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            elf = parse(stream)
            sections = {section.name: section for section in elf.iter_sections()}
            self.offsets = {name: section["sh_offset"] for name, section in sections.items()}
            strings = sections[".dynstr"].data()
            symbols = list(SYMBOL.iter_unpack(sections[".dynsym"].data()))
            self.dynamic = list(DYNAMIC.iter_unpack(sections[".dynamic"].data()))
            self.relocations = list(RELOCATION.iter_unpack(sections[".rela.dyn"].data()))
            self.versions = [
                version.name
                for section in elf.iter_sections("SHT_GNU_verneed")
                for _, versions in section.iter_versions()
                for version in versions
            ]

        def text(start: int) -> str:
            return str(strings[start : strings.index(0, start)].decode())

        self.needed = [text(value) for tag, value in self.dynamic if tag == DT_NEEDED]
        self.imports = {
            text(name): index
            for index, (name, _, _, section, _, _) in enumerate(symbols)
            if name and section == 0
        }

    def nccl_imports(self) -> set[str]:
        return {name for name in self.imports if name.startswith("nccl")}


def check(path: Path) -> None:
    engine = Engine(path)
    bridge.check_covers(bridge.routines_among(engine.imports))
    if unknown := sorted(engine.nccl_imports() - NCCL_ROUTINES):
        raise RepackError(f"libmxnet-nccl lacks routines that the engine imports: {unknown}")
    for library in engine.needed:
        if not REPLACED_LIBRARY.match(library) and not PROVIDED_LIBRARY.match(library):
            raise RepackError(f"the engine needs {library}, which the recipe does not provide")
    for version in engine.versions:
        numbers = re.fullmatch(r"GLIBC_(\d+)\.(\d+).*", version)
        if numbers and (int(numbers[1]), int(numbers[2])) > GLIBC_FLOOR:
            floor = ".".join(map(str, GLIBC_FLOOR))
            raise RepackError(f"the engine needs {version}, but the packages promise glibc {floor}")
    last_initialiser_edits(engine)


def last_initialiser_edits(engine: Engine) -> dict[int, bytes]:
    """Return the bytes, by file offset, that make SPARE_IMPORT the last static initialiser.

    Libraries that the engine needs start before it, when it has no operators to replace yet. So
    .init_array grows over the one slot of .fini_array that follows it, and that slot trades places
    with the spare import's slot in the GOT. No code or data moves.
    """
    tags = dict(engine.dynamic)
    symbol = engine.imports.get(SPARE_IMPORT)
    slot = tags.get(DT_FINI_ARRAY, 0)
    finalisers = [i for i, entry in enumerate(engine.relocations) if entry[0] == slot]
    spares = [i for i, entry in enumerate(engine.relocations) if entry[2] == symbol]
    if (
        symbol is None
        or (len(finalisers), len(spares), tags.get(DT_FINI_ARRAYSZ)) != (1, 1, POINTER_SIZE)
        or tags[DT_INIT_ARRAY] + tags[DT_INIT_ARRAYSZ] != slot
    ):
        raise RepackError(
            "the engine's layout has no room for the call that installs our operators"
        )
    got_slot = engine.relocations[spares[0]][0]

    def relocation_address(index: int) -> int:
        return int(engine.offsets[".rela.dyn"] + index * RELOCATION.size)

    def dynamic_value(tag: int) -> int:
        index = engine.dynamic.index((tag, tags[tag]))
        return int(engine.offsets[".dynamic"] + index * DYNAMIC.size + POINTER_SIZE)

    words = {
        relocation_address(finalisers[0]): got_slot,
        relocation_address(spares[0]): slot,
        dynamic_value(DT_FINI_ARRAY): got_slot,
        dynamic_value(DT_INIT_ARRAYSZ): tags[DT_INIT_ARRAYSZ] + POINTER_SIZE,
    }
    edits = {offset: struct.pack("<Q", word) for offset, word in words.items()}
    # No longer weak: a missing function is then a loader error, and not a jump to address 0.
    edits[engine.offsets[".dynsym"] + symbol * SYMBOL.size + 4] = bytes([GLOBAL_FUNCTION])
    return edits


def relink(path: Path) -> None:
    engine = Engine(path)
    with path.open("r+b") as stream:
        for offset, data in last_initialiser_edits(engine).items():
            stream.seek(offset)
            stream.write(data)

    renames = {name: f"mxblas_{name}" for name in bridge.routines_among(engine.imports)}
    renames |= {name: f"mxnccl_{name}" for name in engine.nccl_imports()}
    renames[SPARE_IMPORT] = INSTALL_OPERATORS
    ours = ["libmxnet-blas.so", "libmxnet-extension.so"]
    if engine.nccl_imports():
        ours.append("libmxnet-nccl.so")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "renames")
        table.write_text("".join(f"{old} {new}\n" for old, new in sorted(renames.items())))
        arguments = ["--rename-dynamic-symbols", str(table)]
        for library in filter(REPLACED_LIBRARY.match, engine.needed):
            arguments += ["--remove-needed", library]
        for library in ours:
            arguments += ["--add-needed", library]
        arguments += ["--force-rpath", "--set-rpath", "$ORIGIN"]
        result = subprocess.run(["patchelf", *arguments, path], capture_output=True, text=True)
    if result.returncode != 0:
        raise RepackError(f"patchelf failed on {path.name}: {result.stderr.strip()}")
